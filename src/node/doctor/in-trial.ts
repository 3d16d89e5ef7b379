import { writeSync } from 'node:fs';
import { messageOf } from '../../core/input-error.js';
import type { Trial } from './trials.js';

/** Runs a trial in its child process. Each fact is told as it is learnt, so that a crash loses none. */
export function runInTrial<Facts>(work: (tell: (facts: Trial<Facts>) => void) => void): void {
  const tell = (facts: object): void => void writeSync(3, `${JSON.stringify(facts)}\n`);
  try {
    work(tell);
  } catch (error) {
    // TensorFlow's errors give a status on their first line, and the cause on the next.
    const [first = '', second = ''] = messageOf(error).split('\n');
    tell({ error: (first.includes('TF_Status') ? second : first).trim() });
  }
}
