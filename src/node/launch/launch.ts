import type { ChildProcess } from 'node:child_process';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import path from 'node:path';
import spawn from 'cross-spawn';
import { InputError, messageOf } from '../../core/input-error.js';
import type { RunEnd } from '../../core/records.js';
import { childEnvironment, type Handover, inheritedHandover, variablesOf } from '../handover/handover.js';
import { BUNDLES } from '../package-paths.js';
import { inheritedSettings, type RunSettings, SETTINGS_VARIABLE } from '../settings.js';
import { extraStdio, relayMessages, serialization } from './descriptors.js';
import { addShim, removeShim } from './node-shim.js';
import { killTree } from './process-tree.js';
import { withSignalsRelayed } from './signal-relay.js';

export interface Program {
  /** A script and its arguments, or a whole command. */
  words: string[];
  isCommand: boolean;
}

export interface LaunchOptions {
  /** Added to our own environment. */
  env?: Record<string, string>;
  /** The module to load into each Node process, in place of the one that profiles it. */
  preload?: string;
  /** Where the program's standard input, output and error go. They are ours by default. */
  stdio?: ('inherit' | 'ignore' | number)[];
  /** Ends the program as Ctrl-C would, and by harder signals if it does not end. */
  interrupt?: AbortSignal;
  /** Throws to keep the program from starting. */
  beforeStart?(handover: Handover): void;
  onStart?(pid: number, handover: Handover): void;
}

const PNP_REQUIRE = /(?:--require|-r)[ =](?:"[^"]*\.pnp\.c?js"|\S*\.pnp\.c?js)/;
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

function handoverOf(settings: RunSettings, { env, preload = BUNDLES.runPreload }: LaunchOptions): Handover {
  return {
    // --require, unlike --import, also reaches workers. NODE_OPTIONS reads a quoted path much as JSON writes it.
    preloads: `--require ${JSON.stringify(preload)}`,
    resolver: PNP_REQUIRE.exec(process.env.NODE_OPTIONS ?? '')?.[0] ?? '',
    variables: { ...env, [SETTINGS_VARIABLE]: JSON.stringify(settings) },
    shimDir: null,
  };
}

function interrupt(child: ChildProcess): void {
  // A shell passes no signal on, and would leave its Node running.
  const killAll = (signal: NodeJS.Signals): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) killTree(child.pid, signal);
  };
  child.kill('SIGINT');
  setTimeout(killAll, INTERRUPT_GRACE_MS, 'SIGTERM').unref();
  setTimeout(killAll, 2 * INTERRUPT_GRACE_MS, 'SIGKILL').unref();
}

/** Runs a program with the profiler in each of its Node processes, and says how it ended. */
export async function launch(program: Program, settings: RunSettings, options: LaunchOptions = {}): Promise<RunEnd> {
  const [command = '', ...args] = program.isCommand ? program.words : [process.execPath, ...program.words];
  // A command that is being planned may itself hold a `run`. Its program stays part of the dry run.
  const dryRun = inheritedSettings()?.planned ? inheritedHandover() : null;
  const handover = dryRun ?? addShim(handoverOf(settings, options));
  try {
    options.beforeStart?.(handover);
    const spawnOptions = {
      env: childEnvironment({ ...process.env, ...variablesOf(handover) }, handover),
      stdio: [...(options.stdio ?? (['inherit', 'inherit', 'inherit'] as const)), ...extraStdio()],
      serialization: serialization(),
    };
    // On Windows, npm and npx are batch files, which Node's own `spawn` cannot start.
    const child = withSignalsRelayed(() => spawn(command, args, spawnOptions));
    relayMessages(child);
    if (child.pid !== undefined) options.onStart?.(child.pid, handover);
    options.interrupt?.addEventListener('abort', () => interrupt(child));
    return await new Promise<RunEnd>((resolve, reject) => {
      child.on('error', (error) => reject(new InputError(`cannot start ${command} (${messageOf(error)})`)));
      child.on('exit', (exitCode, signal) => resolve({ exitCode, signal, error: null }));
    });
  } finally {
    if (!dryRun) removeShim(handover);
  }
}

/** The status that a shell would give the program. */
export function statusOf({ exitCode, signal }: RunEnd): number {
  return exitCode ?? 128 + constants.signals[signal as NodeJS.Signals];
}
