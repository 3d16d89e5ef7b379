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
import { dropCached, readCached, writeCached } from './user-cache.js';

/** What TensorFlow takes from malloc beyond its tensors' data, as the child measured it. */
export interface MallocOverhead {
  /** What TensorFlow sets up at its first op. */
  startBytes: number;
  /** For each live tensor. */
  handleBytes: number;
}

export type Proof = (
  | { type: Allocators['type']; overhead: MallocOverhead | null; refusal?: undefined }
  /** Why the route may not be taken. */
  | { refusal: string }
) & {
  /** What TensorFlow logged that it could not load, where there is a driver. */
  missingLibraries?: string[];
};

const CHILD = fileURLToPath(new URL('./proof-child.js', import.meta.url));
const ROUTE = fileURLToPath(new URL('./tf-allocators.js', import.meta.url));
/** Starting CUDA can take minutes, where it must first compile TensorFlow's kernels for the card. */
const TIMEOUT_MINUTES = 5;
const DRIVER_LIBRARY = 'libcuda.so.1';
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
function cacheNameOf(binding: string): string {
  const libraryDir = path.join(binding, '..', '..', '..', 'deps', 'lib');
  const libraries = (attempt(() => readdirSync(libraryDir)) ?? []).filter((name) => name.startsWith('libtensorflow'));
  const files = [binding, ...libraries.map((name) => path.join(libraryDir, name))].map((file) => {
    const stats = attempt(() => statSync(file));
    return [file, stats?.size, stats?.mtimeMs];
  });
  const texts = ['/proc/driver/nvidia/version', ROUTE, CHILD].map((file) => attempt(() => readFileSync(file, 'utf8')));
  const facts = [files, texts, loadKoffi()?.version, process.version, VARIABLES.map((name) => process.env[name])];
  return `proof-${createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 32)}.json`;
}

function parseProof(text: string): Proof | null {
  const proof = attempt(() => JSON.parse(text) as Proof | null);
  if (proof?.refusal !== undefined) return { refusal: String(proof.refusal) };
  if (typeof proof?.type !== 'string') return null;
  const { overhead } = proof;
  return overhead === null || [overhead?.startBytes, overhead?.handleBytes].every(Number.isInteger) ? proof : null;
}

/** `lasts` is false for an outcome that the user may mend, or that was of the moment, such as a card that was full. */
function runChild(binding: string): { proof: Proof; lasts: boolean } {
  const { NODE_OPTIONS: _preloads, ...inherited } = process.env;
  // The child must not take the whole card, nor be held to the pool that the program rehearses.
  const env = { ...inherited, TF_FORCE_GPU_ALLOW_GROWTH: 'true', TF_CPU_BFC_MEM_LIMIT_IN_MB: '256' };
  const { status, stdout, stderr, error } = spawnSync(process.execPath, [CHILD, binding], {
    env: { ...env, TF_CPP_MIN_LOG_LEVEL: '1' },
    encoding: 'utf8',
    maxBuffer: Infinity,
    stdio: ['ignore', 'pipe', 'pipe', 2],
    timeout: TIMEOUT_MINUTES * 60_000,
    killSignal: 'SIGKILL',
  });
  const proof = status === 0 ? parseProof(stdout) : null;
  if (!proof) {
    const isLate = (error as NodeJS.ErrnoException | undefined)?.code === 'ETIMEDOUT';
    const outcome = isLate ? `took more than ${TIMEOUT_MINUTES} minutes` : 'failed';
    return { proof: { refusal: `a trial in a child process ${outcome}` }, lasts: false };
  }
  const missing = new Set(
    Array.from(stderr.matchAll(/Could not load dynamic library '(.+?)'/g), ([, name = '']) => name),
  );
  if (missing.size === 0 || missing.has(DRIVER_LIBRARY)) return { proof, lasts: true };
  return { proof: { ...proof, missingLibraries: [...missing] }, lasts: false };
}

export function proveRoute(binding: string): Proof {
  if (process.platform !== 'linux' || process.arch !== 'x64') return { refusal: 'that takes Linux on x86-64' };
  if (!loadKoffi()) return { refusal: 'the optional package koffi is not installed' };
  const cacheName = cacheNameOf(binding);
  let proof = known.get(cacheName) ?? parseProof(readCached(cacheName));
  if (!proof) {
    const found = runChild(binding);
    if (found.lasts) writeCached(cacheName, JSON.stringify(found.proof));
    proof = found.proof;
  }
  known.set(cacheName, proof);
  return proof;
}

/** For a proof that this process has shown to be wrong. */
export function dropProof(binding: string): void {
  const cacheName = cacheNameOf(binding);
  known.delete(cacheName);
  dropCached(cacheName);
}
