// Sees that each signal sent to the launcher reaches the program once. A second one may cut its clean-up short.
import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { SignalWitness } from './signal-witness.js';

/** All that people and schedulers send, and that a process can catch and go on from. */
const CAUGHT: readonly NodeJS.Signals[] = [
  ...(['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2', 'SIGALRM', 'SIGVTALRM', 'SIGXCPU'] as const),
  ...(['SIGABRT', 'SIGTRAP', 'SIGSYS', 'SIGIO', 'SIGPWR', 'SIGSTKFLT', 'SIGWINCH', 'SIGBREAK'] as const),
].filter((name) => name in constants.signals);
/** A service manager signals a job's processes one by one, and may come to us first. */
const GRACE_MS = 100;

/** With no witness shell, this guesses whether the program got the signal too. */
function cameFromKeyboard(signal: NodeJS.Signals): boolean {
  return (signal === 'SIGINT' || signal === 'SIGQUIT') && [0, 1, 2].some(isatty);
}

/** Starts the program with `start`, and relays signals to it until it has ended. */
export function withSignalsRelayed(start: () => ChildProcess): ChildProcess {
  let witness: SignalWitness | undefined;
  const held = new Map<NodeJS.Signals, number>();
  const relay = async (signal: NodeJS.Signals): Promise<void> => {
    // Windows sends each of its console's events to all its processes, and `kill` there ends a process outright.
    if (process.platform === 'win32') return;
    held.set(signal, (held.get(signal) ?? 0) + 1);
    if (held.get(signal) !== 1) return;
    const at = performance.now();
    await delay(GRACE_MS, undefined, { ref: false });
    const hasArrived = (await witness?.reachedProgram(signal, at)) ?? cameFromKeyboard(signal);
    for (let left = hasArrived ? 0 : (held.get(signal) ?? 0); left > 0; left--) program.kill(signal);
    held.delete(signal);
  };
  const stop = (): void => {
    witness?.dismiss();
    for (const signal of CAUGHT) process.off(signal, relay);
  };
  // These come first, so that no signal finds the program started and us unready.
  for (const signal of CAUGHT) process.on(signal, relay);
  const program = start().once('exit', stop).once('error', stop);
  if (program.pid !== undefined && process.platform !== 'win32') {
    witness = new SignalWitness(program, program.pid, CAUGHT);
  }
  return program;
}
