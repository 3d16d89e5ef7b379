// Keeps --output from replacing what a command reads.
import { statSync } from 'node:fs';
import { InputError } from '../core/input-error.js';
import { fileOf } from '../node/input/open-profile.js';
import { isCaptureFile } from '../node/input/targets.js';
import { attempt } from '../probes/attempt.js';

/** The same for every name of a file, links included. Null for what is not a plain file, such as a terminal. */
function identityOf(file: string): string | null {
  const stats = attempt(() => statSync(file, { bigint: true }));
  return stats?.isFile() ? `${stats.dev}:${stats.ino}` : null;
}

/** The files that a program's words may name: its script, with or without `.js`, and the values of its options. */
export function filesNamedBy(words: readonly string[]): string[] {
  return words.flatMap((word) => [word, `${word}.js`, word.slice(word.indexOf('=') + 1)]);
}

/** Throws an InputError if `output` is one of the `inputs`, or is any capture, since nothing can rebuild one. */
export function refuseToOverwrite(output: string | undefined, inputs: readonly string[]): void {
  const identity = output === undefined ? null : identityOf(output);
  if (output === undefined || identity === null) return;
  const input = inputs.find((name) => identityOf(attempt(() => fileOf(name)) ?? name) === identity);
  if (input === undefined && !isCaptureFile(output)) return;
  const victim = input === undefined ? 'a capture' : `the input ${input}`;
  throw new InputError(`--output ${output} would overwrite ${victim}. Name another file`);
}
