// Node is not told whether a signal was sent to it alone or to its whole process group, as Ctrl-C is. A small shell
// beside the program tells the two apart: a signal that reached the shell has reached the program too.
import { type ChildProcess, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { attempt } from '../../probes/attempt.js';

/** What the witness saw longer ago than this was another signal, which never came to us. */
const MEMORY_MS = 2000;

/**
 * The shell prints the number of each signal, and answers each line with an empty one. Its input ends only if we die
 * unawares, as by SIGKILL, and it then takes the program along. It bears the program's name and arguments, so that
 * `pkill` finds both or neither.
 */
function witnessScript(signals: readonly NodeJS.Signals[], pid: number): string {
  const traps = signals.map((name) => constants.signals[name]).map((n) => `trap 'hit=1; echo ${n}' ${n}`);
  return `${traps.join('; ')}; trap '' PIPE; printf %s "$0" >/proc/self/comm
while hit=; do if read -r line; then echo; elif [ -z "$hit" ]; then kill -9 ${pid}; exit; fi; done`;
}

/** Null where there is no /proc. */
function groupOf(pid: number | undefined): string | null {
  return attempt(() => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ')[2] ?? null);
}

export class SignalWitness {
  readonly #program: ChildProcess;
  readonly #shell: ChildProcess & { stdin: Writable; stdout: Readable };
  readonly #seenAt = new Map<number, number>();
  readonly #waiting: (() => void)[] = [];
  #isGone = false;

  constructor(program: ChildProcess, pid: number, signals: readonly NodeJS.Signals[]) {
    this.#program = program;
    const args = ['-c', witnessScript(signals, pid), path.basename(program.spawnfile), ...program.spawnargs.slice(1)];
    this.#shell = spawn('/bin/sh', args, { env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
    createInterface(this.#shell.stdout).on('line', (line) => {
      if (line === '') this.#waiting.shift()?.();
      else this.#seenAt.set(Number(line), performance.now());
    });
    const leave = (): void => {
      this.#isGone = true;
      for (const answer of this.#waiting.splice(0)) answer();
    };
    this.#shell.on('error', leave).on('exit', leave).stdin.on('error', leave);
  }

  /** Whether the program got the signal that came to us at the time `at`. Null where there is no shell to tell. */
  async reachedProgram(signal: NodeJS.Signals, at: number): Promise<boolean | null> {
    // A shell runs its traps before its next command, so by its answer it has told all that it saw.
    if (!this.#isGone) {
      await new Promise<void>((answer) => {
        this.#waiting.push(answer);
        this.#shell.stdin.write('\n');
      });
    }
    if (this.#isGone) return null;
    const number = constants.signals[signal];
    const wasSeen = (this.#seenAt.get(number) ?? -Infinity) > at - MEMORY_MS;
    this.#seenAt.delete(number);
    // A command such as `timeout` leaves our group for one of its own.
    return wasSeen && groupOf(this.#program.pid) === groupOf(process.pid);
  }

  dismiss(): void {
    this.#shell.kill('SIGKILL');
  }
}
