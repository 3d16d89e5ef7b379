import { METERS, type Meter, WASM_LIMIT_BYTES } from '../core/meters.js';
import {
  type BackendFacts,
  type KernelMeter,
  NO_READINGS,
  type Probe,
  type ReadingDepth,
  type TensorBytes,
} from '../core/probe.js';
import { attempt } from './attempt.js';
import { beforeBindingLoads } from './binding-watch.js';
import { reportFatalErrors } from './death-watch.js';
import type { GaugeReader, Gauges } from './gauges.js';
import { HostMemory } from './host-memory.js';
import { hostReader } from './host-reader.js';
import { type Koffi, loadKoffi } from './koffi.js';
import type { MallocTrimmer } from './malloc-trimmer.js';
import { rehearsesLimit } from './memory-limit.js';
import { type BackendMemory, nativeMemory } from './native-memory.js';
import { proveRoute } from './proof.js';

/** TensorFlow copies an array that is not aligned to this. */
const SHARED_ALIGNMENT = 64n;
/** V8 may keep a smaller array inside its heap, where it has no fixed address. */
const SMALLEST_FIXED_ARRAY = 256;
const TRIMMED =
  "malloc kept over three times the tensors' peak in freed blocks, so the profiler handed them back to the system. " +
  'Unprofiled, RSS may go higher. To stop malloc keeping them, start the program with MALLOC_MMAP_THRESHOLD_=65536.';

function simpleMemory(device: string, backend: string, meter: Meter, read: () => number, limit: number): BackendMemory {
  const [allocatedGauge, limitGauge] = [`${device}/allocated`, `${device}/limit`];
  const addGauges: GaugeReader = (reading, depth) => {
    reading[allocatedGauge] = read();
    if (depth !== 'cheap') reading[limitGauge] = limit;
    return 0;
  };
  return { devices: [{ device, backend, source: meter.name }], readers: [addGauges] };
}

class MemoryProbe implements Probe {
  standsUntilMs = 0;
  kernels: KernelMeter | undefined;
  readonly #warn: (message: string) => void;
  /** By the backend's name, since a backend that is removed and started again has the same memory under it. */
  readonly #backends = new Map<string, BackendMemory>();
  #host: { memory: HostMemory; reader: GaugeReader } | null = null;
  #readers: GaugeReader[] = [];
  /** Set while native TensorFlow runs on the CPU. */
  #koffi: Koffi | null = null;
  #trimmer: MallocTrimmer | null = null;
  #hasTrimmed = false;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
    attempt(reportFatalErrors);
    beforeBindingLoads((binding) => proveRoute(binding));
  }

  attach(facts: BackendFacts): BackendMemory['devices'] {
    if (!this.#host) {
      const memory = new HostMemory();
      this.#host = { memory, reader: hostReader(memory) };
    }
    const known = facts.wasmHeapBytes || facts.gpuPool ? undefined : this.#backends.get(facts.name);
    const memory = known ?? this.#memoryOf(facts, this.#host.memory);
    this.#backends.set(facts.name, memory);
    this.kernels ??= memory.kernels;
    this.#trimmer ??= memory.trimmer ?? null;
    this.#readers = [...[...this.#backends.values()].flatMap(({ readers }) => readers), this.#host.reader];
    return memory.devices;
  }

  read(depth: ReadingDepth, heldBytes = 0): Gauges {
    const reading: Gauges = {};
    let untilMs = Infinity;
    for (const reader of this.#readers) untilMs = Math.min(untilMs, reader(reading, depth, heldBytes));
    if (this.#hasTrimmed) reading.trimmed = 1;
    this.standsUntilMs = untilMs;
    return reading;
  }

  limitResident(nowMs: number, tensors: TensorBytes, steps: number): void {
    if (!this.#trimmer?.look(nowMs, tensors, steps) || this.#hasTrimmed) return;
    this.#hasTrimmed = true;
    this.#warn(TRIMMED);
  }

  sharesArray(values: ArrayBufferView): boolean {
    if (!this.#koffi || values.byteLength < SMALLEST_FIXED_ARRAY) return false;
    return this.#koffi.address(values) % SHARED_ALIGNMENT === 0n;
  }

  lacksRoomFor(bytes: number): boolean {
    return this.#backends.get('tensorflow')?.lacksRoomFor?.(bytes) ?? false;
  }

  #memoryOf(facts: BackendFacts, host: HostMemory): BackendMemory {
    const { name, wasmHeapBytes, usesGpu } = facts;
    // Each backend has a meter of its own, so the first to run on the CPU takes that name, and a later one says which.
    const isTaken = [...this.#backends.values()].some(({ devices }) => devices[0].device === 'cpu');
    const cpuName = isTaken ? `cpu:${name === 'cpu' ? 'js' : name}` : 'cpu';
    if (name !== 'tensorflow' && rehearsesLimit()) {
      this.#warn(`The memory limit does not hold on the ${name} backend: only native TensorFlow has a pool to limit.`);
    }
    if (facts.gpuPool) {
      const { info, addGauges } = facts.gpuPool;
      const read: GaugeReader = (reading) => {
        addGauges(reading);
        return 0;
      };
      return { devices: [info], readers: [read] };
    }
    if (wasmHeapBytes) {
      // The heap of a backend that was removed is gone.
      const heapBytes = (): number => attempt(wasmHeapBytes) ?? 0;
      return simpleMemory(name, name, METERS.wasmHeap, heapBytes, Math.min(WASM_LIMIT_BYTES, host.limitBytes));
    }
    if (name === 'cpu') {
      return simpleMemory(
        cpuName,
        name,
        METERS.arrayBuffers,
        () => process.memoryUsage().arrayBuffers,
        host.limitBytes,
      );
    }
    if (name !== 'tensorflow') return { devices: [{ device: name, backend: name, source: null }], readers: [] };
    if (!usesGpu) this.#koffi = loadKoffi();
    return nativeMemory(facts, { cpuName, host, hasArrayDevice: () => this.#backends.has('cpu'), warn: this.#warn });
  }
}

/** In a dry run (`planned`) the tensors have no data, so nothing is read. */
export function createProbe({ planned, warn }: { planned: boolean; warn?: (message: string) => void }): Probe {
  return planned ? NO_READINGS : new MemoryProbe(warn ?? (() => {}));
}
