// With no pool, TensorFlow's tensors lie in the process's own heap, so this reads how far that heap has grown.
import { getHeapStatistics } from 'node:v8';
import type { ReadingDepth } from '../core/probe.js';
import type { GaugeReader } from './gauges.js';
import type { MallocState } from './mallinfo.js';
import { PacedReading } from './paced-reading.js';
import type { MallocOverhead } from './proof.js';

export interface ProcessHeap {
  /** Null where only RSS can be read. */
  mallinfo: (() => MallocState) | null;
  overhead: MallocOverhead | null;
  handleCount(): number;
  /** What the process held before the first tensor is left out, unless that tensor came before tracking did. */
  startedLate: boolean;
  /** Whether the cpu backend is in use too. Array buffers then count for its device, and not for this one. */
  hasArrayDevice(): boolean;
}

interface Sample {
  bytes: number;
  arrayBuffers: number;
  v8Bytes: number;
  handleCount: number;
  malloc: MallocState | undefined;
}

const PAGE_BYTES = 4096;
const TRIES = 3;

function sampleOf({ mallinfo, handleCount }: ProcessHeap, depth: ReadingDepth): Sample {
  for (let tries = depth === 'cheap' ? 1 : TRIES; ; ) {
    const { rss, arrayBuffers } = process.memoryUsage();
    const malloc = mallinfo?.();
    const v8Bytes = getHeapStatistics().malloced_memory;
    // The garbage collector frees array buffers on a thread of its own, so the two figures can be from different moments.
    if (--tries > 0 && process.memoryUsage().arrayBuffers !== arrayBuffers) continue;
    return { bytes: malloc?.inUseBytes ?? rss, arrayBuffers, v8Bytes, handleCount: handleCount(), malloc };
  }
}

export function processHeapReader(device: string, heap: ProcessHeap): GaugeReader {
  const first = sampleOf(heap, 'exact');
  // The baseline leaves out the first tensor's array, which exists already, and V8's own memory, which varies.
  const passing = first.arrayBuffers + (first.malloc ? first.v8Bytes : 0);
  const baseBytes = heap.startedLate ? 0 : Math.max(0, first.bytes - passing);
  const samples = new PacedReading((depth) => sampleOf(heap, depth), { usual: 0.005, pressed: 0.015 });
  const name = (gauge: string): string => `${device}/${gauge}`;
  const [allocated, buffers, carried, base] = [name('allocated'), name('buffers'), name('carried'), name('base')];
  const [kept, v8, records, pagePadding] = [name('kept'), name('v8'), name('records'), name('pagePadding')];
  const { overhead } = heap;
  let hasRunOp = false;
  return (reading, depth, heldBytes) => {
    hasRunOp ||= heldBytes > 0;
    const sample = samples.at(depth, heldBytes);
    const { bytes, arrayBuffers, v8Bytes, handleCount, malloc } = sample.value;
    const isShared = heap.hasArrayDevice();
    reading[allocated] = Math.max(0, bytes - baseBytes - (isShared ? arrayBuffers : 0));
    if (!isShared) reading[buffers] = arrayBuffers;
    reading[carried] = Number(sample.carried);
    if (malloc) {
      reading[v8] = v8Bytes;
      reading[kept] = malloc.keptBytes;
      if (overhead) reading[records] = (hasRunOp ? overhead.startBytes : 0) + handleCount * overhead.handleBytes;
      // A mapped block's header pushes it into one more page.
      reading[pagePadding] = malloc.mappedBlocks * PAGE_BYTES;
    }
    if (depth === 'cheap') return sample.carried ? samples.carriesUntilMs : 0;
    reading[base] = baseBytes;
    return 0;
  };
}
