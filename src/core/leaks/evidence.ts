export type LeakRecord = { type: 'leak' };
