// Takes the route to TensorFlow's allocator where a crash does no harm, and prints what it found. See proof.ts.
import { spawn } from 'node:child_process';
import { writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { MIB } from '../core/units.js';
import { type Koffi, loadKoffi } from './koffi.js';
import { openMallinfo } from './mallinfo.js';
import { openNvml } from './nvml.js';
import type { MallocOverhead, Proof } from './proof.js';
import { openAllocators, type Pool } from './tf-allocators.js';

interface Binding extends Record<'TF_FLOAT' | 'TF_INT32' | 'TF_ATTR_TYPE', number> {
  TF_Version: string;
  isUsingGpuDevice(): boolean;
  createTensor(shape: number[], dtype: number, values: ArrayBufferView): number;
  executeOp(name: string, attrs: object[], inputs: number[], outputs: number): [{ id: number }];
}

/** The versions of TensorFlow whose C++ layouts tf-allocators.ts was written from. */
const KNOWN_VERSION = /^2\.[689]\./;
const KNOWN_ELEMENTS = 1_000_003;
/** A GPU's first kernel may allocate a little memory for itself. */
const SLACK_BYTES = MIB;
const HANDLES = 2000;
/** The program's own standard error. */
const NOTICE_DESCRIPTOR = 3;
const NOTICE =
  "tfjs-memlab: still checking, in a child process, that TensorFlow's allocator can be read. On a card that is newer " +
  'than TensorFlow, the first start compiles its kernels, which can take minutes. The result is kept for later runs.';
const NOTICE_AFTER_MS = { withCard: 3000, without: 20_000 };

/** This process will be stuck inside CUDA, so another keeps the time. That one ends when its input does. */
function noticeIfSlow(afterMs: number): void {
  const source = `process.stdin.resume(); setTimeout(() => console.error(process.argv[1]), ${afterMs}).unref();`;
  spawn(process.execPath, ['-e', source, NOTICE], { stdio: ['pipe', 'ignore', NOTICE_DESCRIPTOR] }).unref();
}

/** Returns a function that makes a float tensor of that many elements, and gives its id. */
function tensorMaker(binding: Binding, elements: number): () => number {
  const shape = binding.createTensor([1], binding.TF_INT32, Int32Array.of(elements));
  const value = binding.createTensor([], binding.TF_FLOAT, Float32Array.of(1));
  const attrs = [
    { name: 'T', type: binding.TF_ATTR_TYPE, value: binding.TF_FLOAT },
    { name: 'index_type', type: binding.TF_ATTR_TYPE, value: binding.TF_INT32 },
  ];
  const make = (): number => binding.executeOp('Fill', attrs, [shape, value], 1)[0].id;
  // The first run builds the kernel.
  make();
  return make;
}

function countersMove(binding: Binding, pools: Pool[]): boolean {
  const make = tensorMaker(binding, KNOWN_ELEMENTS);
  const sum = (of: (pool: Pool) => number): number => pools.reduce((total, pool) => total + of(pool), 0);
  const inUse = (): number => sum((pool) => pool.stats().inUseBytes);
  const requested = (): number => sum((pool) => pool.chunkMap().requestedBytes);
  const before = { inUse: inUse(), requested: requested() };
  make();
  const bytes = 4 * KNOWN_ELEMENTS;
  const isAbout = (rise: number, most: number): boolean => Math.abs(rise - bytes) <= most - bytes + SLACK_BYTES;
  const peak = (): number => sum((pool) => pool.stats().peakBytes);
  const peakBytes = peak();
  for (const pool of pools) pool.resetPeak();
  return (
    isAbout(requested() - before.requested, bytes) &&
    isAbout(inUse() - before.inUse, 1.5 * bytes) &&
    peakBytes >= 2 * bytes &&
    peak() === inUse() &&
    pools.every((pool) => (pool.stats().limitBytes ?? 0) >= pool.chunkMap().poolBytes)
  );
}

function measureOverhead(koffi: Koffi, binding: Binding): MallocOverhead | null {
  const mallinfo = openMallinfo(koffi);
  if (!mallinfo) return null;
  const elements = 256;
  const atFirst = mallinfo().inUseBytes;
  const make = tensorMaker(binding, elements);
  const started = mallinfo().inUseBytes;
  for (let made = 0; made < HANDLES; made++) make();
  const handleBytes = Math.round((mallinfo().inUseBytes - started) / HANDLES) - 4 * elements;
  return { startBytes: started - atFirst, handleBytes };
}

function prove(koffi: Koffi, file: string): Proof {
  const binding = createRequire(import.meta.url)(file) as Binding;
  if (!KNOWN_VERSION.test(binding.TF_Version))
    return { refusal: `TensorFlow ${binding.TF_Version} is not 2.6, 2.8 or 2.9` };
  const usesGpu = binding.isUsingGpuDevice();
  const { type, pools } = openAllocators(koffi, file, usesGpu);
  if (type === 'other') return { refusal: 'its allocator is not BFC' };
  if (type === 'plain') return { type, overhead: measureOverhead(koffi, binding) };
  if (!countersMove(binding, pools)) throw new Error('a known allocation did not move the counters');
  return { type, overhead: null };
}

const koffi = loadKoffi();
if (koffi) {
  noticeIfSlow(openNvml(koffi) ? NOTICE_AFTER_MS.withCard : NOTICE_AFTER_MS.without);
  writeSync(1, JSON.stringify(prove(koffi, process.argv[2] ?? '')));
}
