// Chooses how to read the memory of native TensorFlow: its own allocator where that is proven, else the best there is.
import { METERS } from '../core/meters.js';
import type { BackendFacts } from '../core/probe.js';
import type { DeviceInfo, Fallback } from '../core/reading.js';
import { attempt } from './attempt.js';
import { loadedBinding } from './binding-watch.js';
import { cardReader } from './card-reader.js';
import type { GaugeReader } from './gauges.js';
import type { HostMemory } from './host-memory.js';
import { KernelPeaks } from './kernel-peaks.js';
import { loadKoffi } from './koffi.js';
import { openMallinfo, trimMalloc } from './mallinfo.js';
import { MallocTrimmer } from './malloc-trimmer.js';
import { rehearsesLimit } from './memory-limit.js';
import { openNvml } from './nvml.js';
import { gpuPoolReader, poolLacksRoom, poolReader } from './pool-reader.js';
import { processHeapReader } from './process-heap-reader.js';
import { dropProof, type MallocOverhead, proveRoute } from './proof.js';
import { type Allocators, openAllocators, type Pool } from './tf-allocators.js';
import { cardsNamedBy, visibleCards } from './visible-cards.js';

/** How one backend's memory is read. */
export interface BackendMemory {
  devices: [DeviceInfo, ...DeviceInfo[]];
  readers: GaugeReader[];
  lacksRoomFor?(bytes: number): boolean;
  kernels?: KernelPeaks;
  trimmer?: MallocTrimmer | null;
}

export interface Surroundings {
  /** The device's name, where the backend runs on the CPU. */
  cpuName: string;
  host: HostMemory;
  hasArrayDevice(): boolean;
  warn(message: string): void;
}

interface Route extends Partial<Allocators> {
  overhead?: MallocOverhead | null;
  refusal?: string;
  missingLibraries?: string[];
}

/** Checking the free address space means reading a file in /proc, which is worth it only before a large copy. */
const LARGE_COPY_BYTES = 1024 ** 2;

function findRoute(usesGpu: boolean): Route {
  const binding = loadedBinding();
  const koffi = loadKoffi();
  if (!binding && process.platform === 'linux') return { refusal: 'its binding could not be told for sure' };
  // The cached proof may come from another machine that shares this home folder, or from before CUDA was mended.
  for (let tries = 2; tries > 0; tries--) {
    const proof = proveRoute(binding ?? '');
    if (proof.refusal !== undefined || !koffi || !binding) return proof;
    const allocators = usesGpu === (proof.type === 'gpu') && attempt(() => openAllocators(koffi, binding, usesGpu));
    if (allocators && allocators.type === proof.type) return { ...proof, ...allocators };
    dropProof(binding);
  }
  return { refusal: 'a child process found another allocator than this one has' };
}

/** For tfjs-node-gpu on the CPU. Null where there is no card, or the user has hidden it. */
function fallbackOf({ missingLibraries = [] }: Route): Fallback | null {
  const koffi = loadKoffi();
  const nvml = koffi && openNvml(koffi);
  const [card] = nvml ? cardsNamedBy(nvml, process.env) : [];
  return card === undefined ? null : { card: card?.name ?? null, missingLibraries };
}

/** `pools` is absent where the allocator cannot be read. NVML is then no substitute, since it sees only the pool. */
export function gpuMemory({ name: backend, copies }: BackendFacts, pools: Pool[] | undefined): BackendMemory {
  // Ops run on the first GPU.
  const kernels = pools?.[0] && new KernelPeaks(pools[0]);
  const koffi = loadKoffi();
  const nvml = koffi && openNvml(koffi);
  const cards = koffi && nvml ? visibleCards(koffi, nvml, pools?.length ?? null) : [];
  const infoOf = (at: number): DeviceInfo => ({ device: `gpu:${at}`, backend, source: pools ? METERS.bfc.name : null });
  const further = Array.from({ length: Math.max(0, (pools ?? cards).length - 1) }, (_, at) => infoOf(at + 1));
  const readers = [
    ...(pools ?? []).map((pool, at, all) => gpuPoolReader(pool, at, all.length, copies)),
    ...(kernels ? [kernels.readerFor('gpu:0')] : []),
    ...cards.flatMap((card, at) => (card ? [cardReader(`gpu:${at}`, card)] : [])),
  ];
  return { devices: [infoOf(0), ...further], readers, kernels };
}

function poolMemory(backend: string, pool: Pool, isMkl: boolean, { cpuName, host }: Surroundings): BackendMemory {
  return {
    devices: [{ device: cpuName, backend, source: isMkl ? METERS.mkl.name : METERS.bfc.name }],
    // MKL's limit is only the size of the machine.
    readers: [poolReader(cpuName, pool, isMkl ? host.limitBytes : Infinity)],
    lacksRoomFor: (bytes) =>
      bytes >= LARGE_COPY_BYTES
        ? poolLacksRoom(pool, bytes, host.addressRoom())
        : !isMkl && poolLacksRoom(pool, bytes, Infinity),
  };
}

function mallocMemory(facts: BackendFacts, route: Route, surroundings: Surroundings): BackendMemory {
  const { cpuName, host, hasArrayDevice } = surroundings;
  const { name: backend, handleCount = (): number => 0, startedLate = false } = facts;
  const koffi = loadKoffi();
  const mallinfo = koffi && openMallinfo(koffi);
  const overhead = route.overhead ?? null;
  const heap = processHeapReader(cpuName, { mallinfo, overhead, handleCount, startedLate, hasArrayDevice });
  const limit = `${cpuName}/limit`;
  const addLimit: GaugeReader = (reading, depth) => {
    if (depth !== 'cheap') reading[limit] = host.limitBytes;
    return Infinity;
  };
  return {
    devices: [{ device: cpuName, backend, source: mallinfo ? METERS.mallinfo.name : METERS.rss.name }],
    readers: [heap, addLimit],
    trimmer:
      mallinfo &&
      new MallocTrimmer({
        residentBytes: () => process.memoryUsage.rss(),
        keptBytes: () => mallinfo().keptBytes,
        trim: () => trimMalloc(koffi),
      }),
    lacksRoomFor(bytes) {
      const room = bytes < LARGE_COPY_BYTES ? Infinity : host.addressRoom();
      return bytes > room && bytes > room + (mallinfo?.().keptBytes ?? Infinity);
    },
  };
}

export function nativeMemory(facts: BackendFacts, surroundings: Surroundings): BackendMemory {
  const route = findRoute(facts.usesGpu);
  const hasPool = facts.usesGpu || rehearsesLimit();
  if (route.refusal && hasPool) surroundings.warn(`TensorFlow's allocator cannot be read: ${route.refusal}.`);
  if (facts.usesGpu) return gpuMemory(facts, route.pools);
  const pool = route.pools?.[0];
  const memory = pool
    ? poolMemory(facts.name, pool, route.type === 'mkl', surroundings)
    : mallocMemory(facts, route, surroundings);
  const fallback = facts.isGpuPackage ? fallbackOf(route) : null;
  return fallback ? { ...memory, devices: [{ ...memory.devices[0], fallback }] } : memory;
}
