export type OomRecord = { type: 'oom' };
