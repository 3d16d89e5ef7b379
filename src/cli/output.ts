// The --format and --output options that the reporting commands share.
import { fstatSync, writeFileSync } from 'node:fs';
import type { Width } from '../../reporters/text/fit.js';
import { InputError, messageOf } from '../core/input-error.js';
import { STDOUT, terminalWidth } from '../node/terminal-width.js';
import { type TextOption, textOption } from './command.js';
import { refuseToOverwrite } from './overwrite-check.js';

interface OutputOptions<Format> {
  format: { choices: readonly Format[]; default: Format; requiresArg: true; describe: string };
  output: TextOption;
}

/** The first format is the default. */
export function outputOptions<const Format extends string>(...formats: [Format, ...Format[]]): OutputOptions<Format> {
  return {
    format: { choices: formats, default: formats[0], requiresArg: true, describe: 'The form of the output' },
    output: textOption('Write to this file, not to standard output'),
  };
}

export function usesColour(output: string | undefined): boolean {
  return output === undefined && process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

/** A file gets every column and whole names. */
export function tableWidth(output: string | undefined): Width {
  return output === undefined ? terminalWidth(STDOUT) : Infinity;
}

export function writeOutput(content: string | Uint8Array, output: string | undefined): void {
  // The command may have made a capture of that name since it checked.
  refuseToOverwrite(output, []);
  try {
    // Node's stream for a file drops, with no error, what a disk that fills up did not take.
    if (output !== undefined || fstatSync(STDOUT).isFile()) writeFileSync(output ?? STDOUT, content);
    else process.stdout.write(content);
  } catch (error) {
    throw new InputError(`cannot write ${output ?? 'to standard output'} (${messageOf(error)})`);
  }
}
