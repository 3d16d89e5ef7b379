import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import path from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import { InputError, messageOf } from '../core/input-error.js';
import type { RunEnd } from '../core/records.js';
import { type RunSettings, SETTINGS_VARIABLE } from './settings.js';

export interface Program {
  /** A script and its arguments, or a whole command. */
  words: string[];
  isCommand: boolean;
}

export interface LaunchOptions {
  /** Added to our own environment. */
  env?: Record<string, string>;
  /** Modules to load into each Node process, ahead of the profiler. */
  preloads?: URL[];
  /** Where the program's standard input, output and error go. They are ours by default. */
  stdio?: ('inherit' | 'ignore' | number)[];
  /** Ends the program as Ctrl-C would, and by harder signals if it does not end. */
  interrupt?: AbortSignal;
}

const PRELOAD = new URL('./preload.js', import.meta.url);
const PASSED_ON = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
/** A signal sent to the whole group has reached the program too, and a second one may cut its clean-up short. */
const GROUP_SIGNAL_GRACE_MS = 100;
const INTERRUPT_GRACE_MS = 5000;

/** Throws an InputError for a program that cannot be started, before any folder is made for it. */
export function checkProgram({ words: [first], isCommand }: Program): void {
  if (first === undefined) throw new InputError('name a script to run, or a command after --');
  if (isCommand) return;
  try {
    createRequire(import.meta.url).resolve(path.resolve(first));
  } catch {
    throw new InputError(`there is no script ${first}. To run a command, put -- before it`);
  }
}

/** Runs a program with the profiler in each of its Node processes, and says how it ended. */
export function launch(program: Program, settings: RunSettings, options: LaunchOptions = {}): Promise<RunEnd> {
  // --require, unlike --import, also reaches workers. NODE_OPTIONS reads a quoted path much as JSON writes it.
  const requires = [...(options.preloads ?? []), PRELOAD].map(
    (url) => `--require ${JSON.stringify(fileURLToPath(url))}`,
  );
  const env = { ...process.env, ...options.env };
  env.NODE_OPTIONS = [...requires, env.NODE_OPTIONS ?? ''].join(' ').trim();
  env[SETTINGS_VARIABLE] = JSON.stringify(settings);
  const [command = '', ...args] = program.isCommand ? program.words : [process.execPath, ...program.words];
  const child = spawn(command, args, { env, stdio: options.stdio ?? 'inherit' });

  const passOn = (signal: NodeJS.Signals): void => {
    const cameFromKeyboard = (signal === 'SIGINT' || signal === 'SIGQUIT') && isatty(0) && isatty(2);
    if (!cameFromKeyboard) setTimeout(() => child.kill(signal), GROUP_SIGNAL_GRACE_MS).unref();
  };
  for (const signal of PASSED_ON) process.on(signal, passOn);
  options.interrupt?.addEventListener('abort', () => {
    child.kill('SIGINT');
    setTimeout(() => child.kill('SIGTERM'), INTERRUPT_GRACE_MS).unref();
    setTimeout(() => child.kill('SIGKILL'), 2 * INTERRUPT_GRACE_MS).unref();
  });
  return new Promise<RunEnd>((resolve, reject) => {
    child.on('error', (error) => reject(new InputError(`cannot start ${command} (${messageOf(error)})`)));
    child.on('exit', (exitCode, signal) => resolve({ exitCode, signal, error: null }));
  }).finally(() => {
    for (const signal of PASSED_ON) process.off(signal, passOn);
  });
}

/** The status that a shell would give the program. */
export function statusOf({ exitCode, signal }: RunEnd): number {
  return exitCode ?? 128 + constants.signals[signal as NodeJS.Signals];
}
