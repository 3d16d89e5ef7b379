import yargs, { type Argv } from 'yargs';
import { InputError } from '../core/input-error.js';
import type { Program } from '../node/launch/launch.js';
import type { Command } from './command.js';

export function newParser(args: string[], helpCommand: string): Argv {
  return yargs(args)
    .scriptName('tfjs-memlab')
    .locale('en')
    .alias('help', 'h')
    .wrap(Math.min(110, process.stdout.columns ?? 110))
    .fail((message, error) => {
      throw new InputError(`${(message ?? error.message).replace(/\s*\n\s*/g, ' ')}. See ${helpCommand} --help`);
    });
}

function parse(name: string, command: Command, args: string[], stopsAtOperand: boolean): Record<string, unknown> {
  return newParser(args, `tfjs-memlab ${name}`)
    .usage(command.usage.map((form) => `tfjs-memlab ${form}`).join('\n'))
    .version(false)
    .options(command.options)
    .strictOptions()
    .check((options) => {
      // yargs reads `--no-NAME` as false, or as 0 for a number, even where NAME takes a value.
      const isNegated = (option: string): boolean =>
        options[option] === false || (options[option] === 0 && args.includes(`--no-${option}`));
      const misused = Object.keys(command.options).find(
        (option) => command.options[option]?.requiresArg && isNegated(option),
      );
      return misused === undefined || `There is no --no-${misused}, since --${misused} takes a value`;
    })
    .parserConfiguration({
      'halt-at-non-option': stopsAtOperand,
      // Otherwise a script's `1e-5` would reach it as `0.00001`.
      'parse-positional-numbers': false,
      'duplicate-arguments-array': false,
      'dot-notation': false,
    })
    .parseSync();
}

/** Options before a program are ours, and all that follows it is the program's. */
export function parseArguments(name: string, command: Command, args: string[]): [Record<string, unknown>, Program] {
  if (command.startsProgram) {
    const options = parse(name, command, args, true);
    const words = args.slice(args.length - (options._ as unknown[]).length);
    const isCommand = args[args.length - words.length - 1] === '--';
    if (isCommand || command.startsProgram(words[0] ?? '')) return [options, { words, isCommand }];
  }
  const options = parse(name, command, args, false);
  return [options, { words: (options._ as unknown[]).map(String), isCommand: false }];
}
