import { getHeapStatistics } from 'node:v8';
import type { BackendFacts, Probe } from '../core/probe.js';
import { loadKoffi } from './koffi.js';

function sourceFor({ name, wasmHeapBytes }: BackendFacts): [string, () => number] {
  if (wasmHeapBytes) return ['wasm heap', wasmHeapBytes];
  if (name !== 'tensorflow') return ['array buffers', () => process.memoryUsage().arrayBuffers];
  try {
    const call = loadKoffi()?.load('libc.so.6').func('mallinfo2', 'void', ['void *']);
    const fields = new BigUint64Array(10);
    const read = (): number => {
      call?.(fields);
      return Number(fields[4]) + Number(fields[7]);
    };
    if (call && process.arch === 'x64') return ['mallinfo2', read];
  } catch {
    // Not glibc.
  }
  return ['RSS', process.memoryUsage.rss];
}

export function createProbe({ planned }: { planned: boolean; warn?: (message: string) => void }): Probe {
  const gauges = new Map<string, () => number>();
  return {
    attach(backend) {
      const device = backend.usesGpu ? 'gpu:0' : backend.wasmHeapBytes ? 'wasm' : 'cpu';
      if (planned || backend.usesGpu) return [{ device, backend: backend.name, source: null }];
      const [source, read] = sourceFor(backend);
      gauges.set(`${device}/allocated`, read);
      gauges.set('rss', process.memoryUsage.rss);
      gauges.set('heapUsed', () => getHeapStatistics().used_heap_size);
      return [{ device, backend: backend.name, source }];
    },
    read() {
      const reading: Record<string, number> = {};
      for (const [gauge, read] of gauges) reading[gauge] = read();
      return reading;
    },
  };
}
