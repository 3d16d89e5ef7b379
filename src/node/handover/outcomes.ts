// Why a run has no capture, or only a part of one. Each process leaves a note for the command that launched it.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { threadId } from 'node:worker_threads';
import { messageOf } from '../../core/input-error.js';
import { attempt } from '../../probes/attempt.js';
import type { RunSettings } from '../settings.js';

export const NO_TENSOR = 'the program never loaded TF.js, or made no tensor with it';
const JOINED = 'joined';
const FAILED = 'failed-';
const PERMISSIONS = "Node's permission model denies the profiler access";
const PERMISSION_FLAG = /(?:^|\s)--(?:experimental-)?permission(?:\s|$)/;
const OTHER_RUNTIME = /(?:^|[\s/\\])(bun|deno)x?(?:\.exe)?(?:\s|$)/;

function otherRuntime(name: string): string {
  return `the program runs on ${name === 'bun' ? 'Bun' : 'Deno'}, and only Node can be profiled`;
}

/** Why this process cannot be profiled at all, or null where it can. */
export function runtimeObstacle(): string | null {
  const name = ['bun', 'deno'].find((runtime) => runtime in process.versions);
  return name ? otherRuntime(name) : null;
}

/** Names the cause of an error that has stopped the recording. */
export function causeOf(error: unknown, outputDir: string): string {
  const { code, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (code === 'ERR_ACCESS_DENIED') return `${PERMISSIONS} (${messageOf(error)})`;
  if (syscall) return `cannot write to ${outputDir} (${messageOf(error)})`;
  if (error instanceof TypeError && !Object.isExtensible(Object.prototype))
    return 'the built-in objects are frozen, as by --frozen-intrinsics, so the hooks cannot be put on';
  return `a fault in the profiler (${messageOf(error)})`;
}

/** A note's name must be enough by itself, since a full disk accepts an empty file but not its text. */
function leaveNote({ notesDir }: RunSettings, name: string, text: string): void {
  if (notesDir) attempt(() => writeFileSync(path.join(notesDir, name), text));
}

export function noteJoined(settings: RunSettings): void {
  leaveNote(settings, JOINED, '');
}

export function noteFailure(settings: RunSettings, cause: string): void {
  leaveNote(settings, `${FAILED}${process.pid}-${threadId}`, cause);
}

/** In the launcher: made before the program starts, and closed once it has been read. */
export class Outcomes {
  readonly #dir = attempt(() => mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-notes-')));
  /** For the run's settings. */
  readonly settings = this.#dir ? { notesDir: this.#dir } : {};

  /** What stopped the recording, in each process where something did. */
  failures(): string[] {
    const causes = this.#notes()
      .filter((name) => name.startsWith(FAILED))
      .map((name) => attempt(() => readFileSync(path.join(this.#dir ?? '', name), 'utf8')));
    return [...new Set(causes.map((cause) => cause || 'the profiler cannot write its files, as on a full disk'))];
  }

  /** For a run with no capture. A process that could leave no note is known only by the command's words. */
  whyNothing({ words, isCommand }: { words: string[]; isCommand: boolean }): string {
    const [failure] = this.failures();
    if (failure) return failure;
    const command = [...words, process.env.NODE_OPTIONS].join(' ');
    const runtime = OTHER_RUNTIME.exec(command)?.[1];
    if (runtime) return otherRuntime(runtime);
    if (PERMISSION_FLAG.test(command)) return PERMISSIONS;
    if (!this.#notes().includes(JOINED))
      return 'no process reported to the profiler. Either the command started no Node, or its Node may not write files';
    // A launcher such as npm is a Node process itself, and may have started one that is not.
    if (!isCommand || path.parse(words[0] ?? '').name === 'node') return NO_TENSOR;
    return 'no Node process of the command made a tensor with TF.js. Other runtimes, such as Bun, cannot be profiled';
  }

  close(): void {
    const dir = this.#dir;
    if (dir) attempt(() => rmSync(dir, { recursive: true, force: true }));
  }

  #notes(): string[] {
    const dir = this.#dir;
    return (dir && attempt(() => readdirSync(dir))) || [];
  }
}
