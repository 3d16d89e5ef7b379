// Says whether TensorFlow's allocator can be read safely with one binding. The reading goes through C++ symbols
// (the "route", in tf-allocators.ts) and a wrong call is fatal, so a child process tries it first.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt } from './attempt.js';
import { loadKoffi } from './koffi.js';
import type { Allocators } from './tf-allocators.js';
import { readCached, writeCached } from './user-cache.js';

/** What TensorFlow takes from malloc beyond its tensors' data, as the child measured it. */
export interface MallocOverhead {
  /** What TensorFlow sets up at its first op. */
  startBytes: number;
  /** For each live tensor. */
  handleBytes: number;
}

export type Proof =
  | { type: Allocators['type']; overhead: MallocOverhead | null; refusal?: undefined }
  /** Why the route may not be taken. */
  | { refusal: string };

const CHILD = fileURLToPath(new URL('./proof-child.js', import.meta.url));
const ROUTE = fileURLToPath(new URL('./tf-allocators.js', import.meta.url));
/** Starting CUDA can take long. */
const TIMEOUT_MS = 60_000;
/** The environment variables that decide which allocator TensorFlow uses. */
const VARIABLES = [
  'TF_CPU_ALLOCATOR_USE_BFC',
  'TF_ENABLE_ONEDNN_OPTS',
  'TF_GPU_ALLOCATOR',
  'CUDA_VISIBLE_DEVICES',
  'LD_LIBRARY_PATH',
  'LD_PRELOAD',
];
const known = new Map<string, Proof>();

/** Changes with the binding, its TensorFlow, the driver, the choice of allocator and our own route. */
function keyOf(binding: string, koffiVersion: string): string {
  const libraryDir = path.join(binding, '..', '..', '..', 'deps', 'lib');
  const libraries = (attempt(() => readdirSync(libraryDir)) ?? []).filter((name) => name.startsWith('libtensorflow'));
  const files = [binding, ...libraries.map((name) => path.join(libraryDir, name))].map((file) => {
    const stats = attempt(() => statSync(file));
    return [file, stats?.size, stats?.mtimeMs];
  });
  const texts = ['/proc/driver/nvidia/version', ROUTE, CHILD].map((file) => attempt(() => readFileSync(file, 'utf8')));
  const facts = [files, texts, koffiVersion, process.version, VARIABLES.map((name) => process.env[name])];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 32);
}

function parseProof(text: string): Proof | null {
  const proof = attempt(() => JSON.parse(text) as Proof | null);
  if (proof?.refusal !== undefined) return { refusal: String(proof.refusal) };
  if (typeof proof?.type !== 'string') return null;
  const { overhead } = proof;
  return overhead === null || [overhead?.startBytes, overhead?.handleBytes].every(Number.isInteger) ? proof : null;
}

function runChild(binding: string): Proof | null {
  const { NODE_OPTIONS: _preloads, ...inherited } = process.env;
  // The child must not take the whole card, nor be held to the pool that the program rehearses.
  const env = { ...inherited, TF_FORCE_GPU_ALLOW_GROWTH: 'true', TF_CPU_BFC_MEM_LIMIT_IN_MB: '256' };
  const { status, stdout } = spawnSync(process.execPath, [CHILD, binding], {
    env,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  return status === 0 ? parseProof(stdout) : null;
}

/** `afresh` ignores the cached proof, for a process that has found it to be wrong. */
export function proveRoute(binding: string, afresh = false): Proof {
  if (process.platform !== 'linux' || process.arch !== 'x64') return { refusal: 'that takes Linux on x86-64' };
  const koffi = loadKoffi();
  if (!koffi) return { refusal: 'the optional package koffi is not installed' };
  const key = keyOf(binding, koffi.version);
  const cacheName = `proof-${key}.json`;
  let proof = afresh ? null : (known.get(key) ?? parseProof(readCached(cacheName)));
  if (!proof) {
    const found = runChild(binding);
    // A child that failed is not cached: it may only have found the card full.
    if (found) writeCached(cacheName, JSON.stringify(found));
    proof = found ?? { refusal: 'a trial in a child process failed' };
  }
  known.set(key, proof);
  return proof;
}
