import type { Profile } from '../src/core/profile.js';

/** The few lines that end every run's summary. */
export function renderLeakVerdict({ leaks }: Profile): string {
  return leaks ? `Leaks: ${leaks.verdict}\n` : '';
}
