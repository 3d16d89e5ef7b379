import type { LeakReport } from '../leaks/analysis.js';
import type { Analysis, MeasuredProfile } from '../profile.js';
import type { Site } from '../source-lines.js';

export interface OutOfMemory {
  cause: 'leak' | 'larger-input' | 'fragmentation' | 'other-process' | 'host-limit' | 'too-large' | 'unknown';
  requestedBytes: number | null;
  inUseBytes: number | null;
  limitBytes: number | null;
  largestFreeBytes: number | null;
  site: Site | null;
}

export class OomAnalysis implements Analysis {
  observe(): void {}

  result(_profile: MeasuredProfile, _leaks: LeakReport): OutOfMemory | null {
    return null;
  }
}
