import type { InferredOptionTypes, Options } from 'yargs';
import type { Program } from '../node/launch/launch.js';

export interface Command<Definitions extends Record<string, Options> = Record<string, Options>> {
  /** What follows `tfjs-memlab`, a line for each form. */
  usage: string[];
  options: Definitions;
  /** Says whether the first operand starts a program. If so, all that follows it is the program's. */
  startsProgram?(firstOperand: string): boolean;
  /** Returns the exit code. `words` holds the operands, whether or not they are a program. */
  run(options: InferredOptionTypes<Definitions>, operands: Program): number | Promise<number>;
}

export interface TextOption {
  type: 'string';
  requiresArg: true;
  describe: string;
}

export function textOption(describe: string): TextOption {
  return { type: 'string', requiresArg: true, describe };
}

/** Lets TypeScript work out the types of a command's options. */
export function defineCommand<const Definitions extends Record<string, Options>>(
  command: Command<Definitions>,
): Command<Definitions> {
  return command;
}
