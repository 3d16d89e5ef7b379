import { METERS, WASM_LIMIT_BYTES } from '../../core/meters.js';
import type { Probe } from '../../core/probe.js';
import type { DeviceInfo } from '../../core/reading.js';
import type { TrackerHost } from '../../tracker/host.js';
import { StackReader } from '../../tracker/stacks/stack-reader.js';
import { PageStacks } from './page-stacks.js';

/** A page can read a GPU backend's pool and the wasm heap. It has no true figure for the cpu backend's arrays. */
export function pageProbe(): Probe {
  const sources = new Map<string, (reading: Record<string, number>) => void>();
  return {
    attach({ name, gpuPool, wasmHeapBytes }): [DeviceInfo] {
      if (gpuPool) {
        sources.set(name, gpuPool.addGauges);
        return [gpuPool.info];
      }
      if (!wasmHeapBytes) return [{ device: name, backend: name, source: null }];
      sources.set(name, (reading) => {
        reading[`${name}/allocated`] = wasmHeapBytes();
        reading[`${name}/limit`] = WASM_LIMIT_BYTES;
      });
      return [{ device: name, backend: name, source: METERS.wasmHeap.name }];
    },
    read() {
      const reading = {};
      for (const addGauges of sources.values()) addGauges(reading);
      return reading;
    },
    standsUntilMs: 0,
  };
}

export function pageHost(parts: Pick<TrackerHost, 'emit' | 'probe' | 'onFault' | 'thorough' | 'heap'>): TrackerHost {
  const stacks = new StackReader(new PageStacks((message) => parts.emit({ type: 'warning', message })));
  return {
    ...parts,
    followsRepeats: false,
    findsLoops: true,
    // A test's fake timers may replace `performance.now` later.
    now: performance.now.bind(performance),
    captureFrames: () => stacks.capture(),
    isAsyncFunction: (frame) => stacks.isAsyncFunction(frame),
    siteInStackOf: () => null,
    loadedPackages: () => [],
  };
}
