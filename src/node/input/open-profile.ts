import { closeSync, existsSync, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import path from 'node:path';
import { InputError, messageOf } from '../../core/input-error.js';
import type { Profile } from '../../core/profile.js';
import { formatBytes } from '../../core/units.js';
import { isCapture, readCapture } from '../../formats/capture-reader.js';
import { MAX_MEMPROFILE_BYTES, readMemprofile } from '../../formats/memprofile-reader.js';
import { CAPTURE_FILE, TEXT_FILE } from '../output/run-folder.js';
import { runWaitingFor } from '../output/waiting-folder.js';

export interface OpenOptions {
  /** Snapshots to rebuild from a capture, such as `step:7`. */
  wanted?: readonly string[];
  onProgress?: (readBytes: number, totalBytes: number) => void;
}

const CHUNK_BYTES = 1024 ** 2;

function reportIn(dir: string): string | undefined {
  return [CAPTURE_FILE, TEXT_FILE].map((name) => path.join(dir, name)).find((file) => existsSync(file));
}

/** The file that a PATH stands for. A run that was killed may have left it in a waiting folder. */
export function fileOf(target: string): string {
  if (existsSync(target) && !statSync(target).isDirectory()) return target;
  const file = reportIn(target) ?? reportIn(runWaitingFor(target) ?? target);
  if (file) return file;
  const runs = readdirSync(target).filter((name) => reportIn(path.join(target, name)));
  const hint =
    runs.length > 0 ? `. Name one of the runs in it, such as ${path.join(target, runs.sort().at(-1) ?? '')}` : '';
  throw new InputError(`the folder holds no ${CAPTURE_FILE} and no ${TEXT_FILE}${hint}`);
}

/** Reads in order and never seeks, so that a pipe opens too. */
function* chunksOf(file: number, onRead: (bytes: number) => void): Generator<Buffer> {
  for (let total = 0; ; ) {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const length = readSync(file, chunk);
    if (length === 0) return;
    total += length;
    onRead(total);
    yield chunk.subarray(0, length);
  }
}

function readOpenFile(file: number, { wanted, onProgress }: OpenOptions): Profile {
  const { size } = fstatSync(file);
  const rest = chunksOf(file, (bytes) => onProgress?.(bytes, size));
  const first: Buffer = rest.next().value ?? Buffer.alloc(0);
  function* all(): Generator<Buffer> {
    yield first;
    yield* rest;
  }
  if (isCapture(first)) return readCapture(all(), wanted);

  const chunks: Buffer[] = [];
  let length = 0;
  for (const chunk of all()) {
    chunks.push(chunk);
    length += chunk.length;
    if (Math.max(size, length) > MAX_MEMPROFILE_BYTES) {
      throw new InputError(
        `it is not a capture, and a text report may be at most ${formatBytes(MAX_MEMPROFILE_BYTES)}`,
      );
    }
  }
  return readMemprofile(Buffer.concat(chunks));
}

/** Opens an output folder, a capture or a text report, told apart by content. Throws an InputError that names it. */
export function openProfile(target: string, options: OpenOptions = {}): Profile {
  try {
    const file = openSync(fileOf(target), 'r');
    try {
      return readOpenFile(file, options);
    } finally {
      closeSync(file);
    }
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!(error instanceof InputError) && !syscall) throw error;
    throw new InputError(`${target}: ${code === 'ENOENT' ? 'no such file or folder' : messageOf(error)}`);
  }
}
