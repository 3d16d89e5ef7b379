import type { Analysis, MeasuredProfile } from '../profile.js';

export interface LeakReport {
  verdict: 'leak' | 'suspect' | 'clean' | 'inconclusive';
  findings: never[];
}

export class LeakAnalysis implements Analysis {
  observe(): void {}

  result(_profile: MeasuredProfile): LeakReport {
    return { verdict: 'inconclusive', findings: [] };
  }
}
