// A kernel can take memory from its backend and make no tensor of it. `tf.memory()` then stays flat, and no `tidy` frees it.
import { joinChain } from '../../tfjs/method-chain.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import { type Backend, isCpuBackend, isNativeBackend, type TensorInfo } from '../../tfjs/types.js';
import type { Origin } from '../stacks/origins.js';
import type { HookParts } from './parts.js';

interface Data extends TensorInfo {
  complexTensorInfos?: Record<string, TensorInfo>;
}

interface Storage {
  data: WeakMap<object, Data>;
  dataMover: unknown;
}

/** Fewer are within what a backend keeps for itself. */
const LEAST_STRAYS = 8;
/** One search reads the stacks of up to this many new buffers. */
const MOST_FOLLOWED = 512;

/**
 * Returns a check to run now and then. It compares the backend's count of buffers with the engine's. Where they draw
 * apart, it follows the buffers that are made until the next check, to find whose are left.
 */
export function strayBufferCheck({ engine, patches, origins, ledger, host }: HookParts): () => void {
  let last: { backend: Backend | null; base: number; count: number; clock: number } | undefined;
  let found: { origin: Origin; bytesEach: number } | undefined;
  let endSearch: (() => void) | undefined;
  let searchAt = 1;

  const search = (storage: Storage): (() => void) => {
    const made = new Map<object, Origin>();
    const unhook = joinChain(storage, 'set', (set) => (...args) => {
      if (made.size < MOST_FOLLOWED) patches.runSafely(() => made.set(args[0] as unknown as object, origins.read()));
      return set.apply(storage as never, args);
    });
    return () => {
      unhook();
      // The two parts of a complex tensor have no tensors of their own.
      for (const dataId of made.keys()) {
        for (const part of Object.values(storage.data.get(dataId)?.complexTensorInfos ?? {})) made.delete(part.dataId);
      }
      let [count, bytes, largest] = [0, 0, -1];
      for (const [dataId, origin] of made) {
        const data = storage.data.get(dataId);
        if (!data || engine.state.tensorInfo.has(dataId)) continue;
        const size = data.shape.reduce((product, length) => product * length, bytesPerElement(data.dtype));
        bytes += size;
        found = { origin: found && size < largest ? found.origin : origin, bytesEach: bytes / ++count };
        largest = Math.max(largest, size);
      }
    };
  };
  patches.onUndo(() => endSearch?.());

  return () => {
    const backend = engine.backendInstance as (Backend & { numDataIds(): number }) | null;
    // The collector frees the cpu backend's strays, and each of the native backend's buffers is made as a tensor.
    if (!backend || isCpuBackend(backend) || isNativeBackend(backend) || engine.state.kernelDepth > 0) return;
    const storage = Object.values(backend).find((field): field is Storage => Boolean(field?.dataMover));
    if (!storage || ledger.clock === last?.clock) return;
    endSearch?.();
    endSearch = undefined;
    const surplus = backend.numDataIds() - engine.state.numDataBuffers;
    const before = last?.backend === backend ? last : { base: Math.min(0, surplus), count: 0, clock: 0 };
    const count = surplus - before.base;
    last = { backend, base: before.base, count, clock: ledger.clock };
    if (count <= before.count) return;
    if (found && count >= LEAST_STRAYS) {
      const [stack, bytes] = [origins.idOf(found.origin), Math.round(count * found.bytesEach)];
      host.emit({ type: 'buildup', cause: 'kernel-scratch', stack, count, bytes, from: 0, until: before.clock });
    } else if (!found && count >= searchAt) {
      searchAt = 2 * count;
      endSearch = search(storage);
    }
  };
}
