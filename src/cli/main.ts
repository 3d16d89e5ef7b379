#!/usr/bin/env node
import { createRequire } from 'node:module';
import { InputError } from '../core/input-error.js';
import { avoidExitDeadlock } from '../node/host/exit-deadlock.js';
import { PACKAGE_JSON } from '../node/package-paths.js';
import { say } from '../node/say.js';
import type { Command } from './command.js';
import { newParser, parseArguments } from './parse-arguments.js';

/** Each is the default export of the file of its name, and is loaded only when it runs. */
const COMMANDS = new Map([
  ['run', 'Run a script or a command, and write its memory profile'],
  ['report', 'Show a snapshot of a profile'],
  ['diff', 'Show what changed between two profiles, or two snapshots of one'],
  ['leaks', 'Find the lines that leak'],
  ['watch', 'Follow a running program: a live page, and metrics for Prometheus'],
  ['plan', 'Find the largest batch that fits, with no training'],
  ['doctor', 'Say what will work on this machine, and how to mend the rest'],
]);

async function main([name = '', ...args]: string[]): Promise<number> {
  if (COMMANDS.has(name)) {
    const command: Command = (await import(`./${name}.js`)).default;
    return command.run(...parseArguments(name, command, args));
  }
  const { version } = createRequire(import.meta.url)(PACKAGE_JSON);
  const parser = newParser([name], 'tfjs-memlab').usage('tfjs-memlab COMMAND [OPTIONS]').version(version);
  for (const [command, summary] of COMMANDS) parser.command(command, summary);
  parser.parseSync();
  const problem = name === '' ? 'name a command' : `there is no command "${name}"`;
  throw new InputError(`${problem}. The commands are ${[...COMMANDS.keys()].join(', ')}`);
}

/** Never 1, which a CI job would take for a leak or a broken budget. */
const FAILED = 2;

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may close the pipe before the output ends.
  if (error.code === 'EPIPE') return;
  say(`cannot write to standard output (${error.message})`);
  process.exitCode = FAILED;
});

try {
  const status = await main(process.argv.slice(2));
  process.exitCode ??= status;
} catch (error) {
  if (error instanceof InputError) say(error.message);
  else console.error(error);
  process.exitCode = FAILED;
}
avoidExitDeadlock();
