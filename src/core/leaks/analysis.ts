import type { Analysis, MeasuredProfile } from '../profile.js';
import type { LeakReport } from './report.js';

export type { LeakReport };

export class LeakAnalysis implements Analysis {
  observe(): void {}

  result(_profile: MeasuredProfile): LeakReport {
    return { verdict: 'inconclusive', findings: [], notes: [] };
  }
}
