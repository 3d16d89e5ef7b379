import type { DeathRecord } from '../core/oom/facts.js';

export class DeathWatch {
  readonly env: Record<string, string> = {};
  evidence(_pid: number): DeathRecord {
    return { type: 'death', fullHeap: null, reading: {} };
  }
  close(): void {}
}
