import type { Program } from '../node/launch/launch.js';
import type { Command } from './command.js';

/**
 * Reads `--name value` pairs and then a program, as yargs would. Loading yargs takes a tenth of a second, for which the
 * program would wait. Null for any other form, or for a command whose options need more than that.
 */
export function readPlainArguments(command: Command, args: string[]): [Record<string, unknown>, Program] | null {
  const isText = Object.values(command.options).every(
    ({ type, requiresArg: _needsValue, describe: _help, ...rest }) =>
      type === 'string' && Object.keys(rest).length === 0,
  );
  if (!isText || !command.startsProgram) return null;
  const options: Record<string, unknown> = {};
  for (let at = 0; at < args.length; at += 2) {
    const [word = '', value = ''] = args.slice(at);
    if (word === '--') return [options, { words: args.slice(at + 1), isCommand: true }];
    if (!word.startsWith('-')) {
      // To yargs, `help` may be a request.
      const isProgram = word !== 'help' && command.startsProgram(word);
      return isProgram ? [options, { words: args.slice(at), isCommand: false }] : null;
    }
    const name = word.slice(2);
    if (!word.startsWith('--') || !Object.hasOwn(command.options, name) || !/^[^-"']/.test(value)) return null;
    options[name] = value;
  }
  return null;
}
