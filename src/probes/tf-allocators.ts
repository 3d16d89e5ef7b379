// The route to TensorFlow's own allocators, through C++ symbols and layouts. A wrong call here kills the process, so a
// program takes it only after a child process has (proof.ts).
import { type ChunkMap, parseChunkMap } from './chunk-map.js';
import type { Koffi } from './koffi.js';

export interface PoolStats {
  inUseBytes: number;
  peakBytes: number;
  limitBytes: number | null;
}

/** One BFC allocator. */
export interface Pool {
  stats(): PoolStats;
  chunkMap(): ChunkMap;
  /** Starts the peak again from what is in use. Nothing in TensorFlow acts on it. */
  resetPeak(): void;
}

export interface Allocators {
  /** `plain` is malloc, and has no pool. `other` is an allocator that this route does not know. */
  type: 'gpu' | 'bfc' | 'mkl' | 'plain' | 'other';
  /** One for each GPU, in TensorFlow's order, or the CPU's one. */
  pools: Pool[];
}

type Library = ReturnType<Koffi['load']>;

const NO_NUMA_NODE = -1;
/** `GPUProcessState::gpu_allocators_`, a vector of records that each begin with an `Allocator*`. */
const GPU_VECTOR = { begin: 0x28, end: 0x30, stride: 40n };
const MOST_GPUS = 64n;
/** `MklCPUAllocator::large_size_allocator_`, which serves blocks of 4 KiB and more. */
const MKL_POOL = 8;
/** The place of each figure in an `optional<AllocatorStats>`, in 64-bit words. */
const STATS = { inUse: 2, peak: 3, hasLimit: 5, limit: 6 };
/** Room for a C++ method's result, several times the size of the largest that is read here. */
const RESULT_BYTES = 1024;

function poolAt(koffi: Koffi, library: Library, allocator: bigint): Pool {
  // On x86-64, a method that returns an object takes the place for it first, and `this` second.
  const getStats = library.func('_ZN10tensorflow12BFCAllocator8GetStatsEv', 'void', ['void *', 'void *']);
  const clearStats = library.func('_ZN10tensorflow12BFCAllocator10ClearStatsEv', 'void', ['void *']);
  const recordMap = library.func('_ZN10tensorflow12BFCAllocator15RecordMemoryMapEv', 'void', ['void *', 'void *']);
  const byteSize = library.func('_ZNK10tensorflow10MemoryDump12ByteSizeLongEv', 'size_t', ['void *']);
  const serialize = library.func('_ZNK6google8protobuf11MessageLite16SerializeToArrayEPvi', 'bool', [
    'void *',
    'void *',
    'int',
  ]);
  const destroy = library.func('_ZN10tensorflow10MemoryDumpD1Ev', 'void', ['void *']);
  const halves = new Uint32Array(RESULT_BYTES / 4);
  const word = (at: number): number => (halves[2 * at] ?? 0) + (halves[2 * at + 1] ?? 0) * 2 ** 32;
  const dump = koffi.alloc('uint8_t', RESULT_BYTES);
  let message = new Uint8Array(0);
  return {
    stats() {
      getStats(halves, allocator);
      const hasLimit = ((halves[2 * STATS.hasLimit] ?? 0) & 0xff) === 1;
      return {
        inUseBytes: word(STATS.inUse),
        peakBytes: word(STATS.peak),
        limitBytes: hasLimit ? word(STATS.limit) : null,
      };
    },
    resetPeak: () => void clearStats(allocator),
    chunkMap() {
      recordMap(dump, allocator);
      try {
        const length = Number(byteSize(dump));
        if (length > message.length) message = new Uint8Array(2 * length);
        if (!serialize(dump, message, length)) throw new Error('TensorFlow could not list its chunks');
        return parseChunkMap(message.subarray(0, length));
      } finally {
        destroy(dump);
      }
    },
  };
}

/** `binding` is the tfjs_binding.node that this process has loaded. Other libraries may export unused copies of the symbols. */
export function openAllocators(koffi: Koffi, binding: string, usesGpu: boolean): Allocators {
  const library = koffi.load(binding);
  const pointer = (object: bigint, offset: number): bigint => koffi.decode(object, offset, 'void *') ?? 0n;
  const isA = (object: bigint, name: string): boolean => {
    const typeInfo = pointer(pointer(object, 0), -8);
    return String(koffi.decode(typeInfo, 8, 'const char *')).endsWith(`${name.length}${name}E`);
  };
  const found = (type: Allocators['type'], allocators: bigint[], name: string): Allocators =>
    allocators.length > 0 && allocators.every((allocator) => allocator !== 0n && isA(allocator, name))
      ? { type, pools: allocators.map((allocator) => poolAt(koffi, library, allocator)) }
      : { type: 'other', pools: [] };

  if (usesGpu) {
    const state = library.func('_ZN10tensorflow15GPUProcessState9singletonEPS0_', 'void *', ['void *'])(null);
    const { begin, end, stride } = GPU_VECTOR;
    const first = pointer(state, begin);
    const bytes = pointer(state, end) - first;
    const count = bytes >= 0n && bytes % stride === 0n && bytes / stride <= MOST_GPUS ? Number(bytes / stride) : 0;
    const allocators = Array.from({ length: count }, (_, at) => pointer(first, at * Number(stride)));
    return found('gpu', allocators, 'GPUBFCAllocator');
  }
  const allocator = library.func('_ZN10tensorflow13cpu_allocatorEi', 'void *', ['int'])(NO_NUMA_NODE);
  if (isA(allocator, 'CPUAllocator')) return { type: 'plain', pools: [] };
  if (isA(allocator, 'MklCPUAllocator')) return found('mkl', [pointer(allocator, MKL_POOL)], 'BFCAllocator');
  return found('bfc', [allocator], 'BFCAllocator');
}
