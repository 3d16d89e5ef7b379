// What a run keeps for later ones. They work without it, so a cache that cannot be read or written is no error.
import { closeSync, fstatSync, mkdirSync, openSync, readSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { threadId } from 'node:worker_threads';
import { attempt } from './attempt.js';

function fileOf(name: string): string {
  return path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'tfjs-memlab', name);
}

function readResizable(file: string): ArrayBuffer {
  const descriptor = openSync(file, 'r');
  try {
    const { size } = fstatSync(descriptor);
    const memory = new ArrayBuffer(size, { maxByteLength: size });
    readSync(descriptor, new Uint8Array(memory));
    return memory;
  } finally {
    closeSync(descriptor);
  }
}

/** A missing file is empty. The bytes are freed as `use` returns, or they would be read as the program's own buffers. */
export function withCached<Result>(name: string, use: (content: Buffer) => Result): Result {
  const memory = attempt(() => readResizable(fileOf(name)));
  const result = use(memory ? Buffer.from(memory) : Buffer.alloc(0));
  memory?.resize(0);
  return result;
}

export function writeCached(name: string, content: string | Uint8Array): void {
  attempt(() => {
    const file = fileOf(name);
    const draft = `${file}.${process.pid}.${threadId}`;
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(draft, content);
    renameSync(draft, file);
  });
}
