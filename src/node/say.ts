import { writeSync } from 'node:fs';
import { printable } from '../core/printable.js';

/** Writes straight to the descriptor: a worker's stream is not flushed at exit, and the program may have replaced it. */
export function writeStderr(text: string): void {
  const bytes = Buffer.from(text);
  const giveUpAt = Date.now() + 2000;
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(2, bytes, written);
    } catch (error) {
      // A full pipe is worth a short wait. A closed one must not fail the program.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN' || Date.now() > giveUpAt) return;
    }
  }
}

/** One line from the profiler to the user. */
export function say(message: string): void {
  writeStderr(`tfjs-memlab: ${printable(message)}\n`);
}
