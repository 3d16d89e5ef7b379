// What a run keeps for later ones. They work without it, so a cache that cannot be read or written is no error.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { threadId } from 'node:worker_threads';
import { attempt } from './attempt.js';
import { makeFolder } from './make-folder.js';

function fileOf(name: string): string {
  return path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'tfjs-memlab', name);
}

/** A missing file is empty. */
export function readCached(name: string): string {
  return attempt(() => readFileSync(fileOf(name), 'utf8')) ?? '';
}

export function dropCached(name: string): void {
  attempt(() => rmSync(fileOf(name)));
}

export function writeCached(name: string, text: string): void {
  attempt(() => {
    const file = fileOf(name);
    const draft = `${file}.${process.pid}.${threadId}`;
    makeFolder(path.dirname(file));
    writeFileSync(draft, text);
    renameSync(draft, file);
  });
}
