import { type Backend, isCpuBackend, isNativeBackend, isWasmBackend, type Tensor } from '../../tfjs/types.js';
import type { TensorBuffer } from '../ledger/entries.js';
import type { Kind } from '../repeats/feed.js';
import type { Tracker } from '../tracker.js';
import type { Stamps } from './data-id-map.js';
import { type BufferFinder, cpuFinder, plainFinder, wasmFinder } from './finders.js';
import { NativeFinder } from './native-finder.js';

/** Finds the buffer behind each tensor, on whichever backend holds it. */
export class Buffers {
  /** What each new tensor shares can be told from the ops and the shapes before it. */
  arePredictable = true;
  readonly #tracker: Tracker;
  /** On each `dataId`, and on the cpu backend's array buffers. */
  readonly #stamps: Stamps;
  readonly #finders = new WeakMap<Backend, BufferFinder>();
  readonly #nativeOp: Kind<[]>;
  readonly #savedModelPass: Kind<[null, undefined]>;
  #latest: { backend: Backend; finder: BufferFinder } | null = null;

  constructor(tracker: Tracker, stamps: Stamps) {
    this.#tracker = tracker;
    this.#stamps = stamps;
    this.#nativeOp = tracker.feed.define(() => {});
    this.#savedModelPass = tracker.feed.defineCall(() => tracker.steps.beginInference(true));
  }

  /** `backend` is the one that has just made the tensor's `dataId`, or null where that is older. */
  of(tensor: Tensor, backend: Backend | null): TensorBuffer {
    let buffer = backend ? undefined : this.#stamps.get(tensor.dataId);
    if (buffer) return buffer;
    if (backend) {
      buffer = this.finder(backend).find(tensor, true);
      this.#stamps.setNew(tensor.dataId, buffer);
    } else {
      buffer = this.#finderOf(tensor).find(tensor, false);
      this.#stamps.set(tensor.dataId, buffer);
    }
    if (buffer.firstId === -1) buffer.firstId = tensor.id;
    return buffer;
  }

  tiedTo(dataId: object): TensorBuffer | undefined {
    return this.#stamps.get(dataId);
  }

  tie(dataId: object, buffer: TensorBuffer): void {
    this.#stamps.set(dataId, buffer);
  }

  imaginaryOf(tensor: Tensor): TensorBuffer | null {
    return this.#finderOf(tensor).findImaginary?.(tensor) ?? null;
  }

  /** TF.js moved a tensor's data to the backend that the program switched to. */
  moved(dataId: object, backend: Backend): void {
    const buffer = this.#stamps.get(dataId);
    if (buffer) this.#tracker.ledger.place(buffer, this.finder(backend).device, isNativeBackend(backend));
  }

  #finderOf(tensor: Tensor): BufferFinder {
    const backend = this.#tracker.engine.state.tensorInfo.get(tensor.dataId)?.backend;
    if (!backend) throw new Error('a tensor has no backend');
    return this.finder(backend);
  }

  finder(backend: Backend): BufferFinder {
    if (this.#latest?.backend === backend) return this.#latest.finder;
    let finder = this.#finders.get(backend);
    if (!finder) {
      finder = this.#attach(backend);
      this.#finders.set(backend, finder);
    }
    this.#latest = { backend, finder };
    return finder;
  }

  #attach(backend: Backend): BufferFinder {
    const tracker = this.#tracker;
    const { host, engine, patches } = tracker;
    const name = Object.keys(engine.registry).find((key) => engine.registry[key] === backend) ?? 'unknown';
    const wasmHeapBytes = isWasmBackend(backend) ? (): number => backend.wasm.HEAPU8.length : null;
    const devices = host.probe.attach({
      name,
      usesGpu: backend.isUsingGpuDevice === true,
      wasmHeapBytes,
      handleCount: isNativeBackend(backend) ? () => backend.numDataIds() : undefined,
      startedLate: tracker.tensorsBefore > 0,
    });
    for (const info of devices) host.emit({ type: 'device', ...info });
    const [{ device }] = devices;
    tracker.recorder.noteBackend();
    tracker.failures.watchBackend(backend, device);
    // TF.js has loaded by the time a backend has a tensor.
    tracker.classes.searchPackages();

    if (isNativeBackend(backend)) {
      patches.beside(backend, 'runSavedModel', () => tracker.feed.enter(this.#savedModelPass, null));
      return new NativeFinder(backend, device, tracker, this.#nativeOp);
    }
    if (isWasmBackend(backend)) return wasmFinder(backend, device);
    if (isCpuBackend(backend)) {
      // It adopts the program's own arrays, which may be parts of one another.
      this.arePredictable = false;
      tracker.repeats.interrupt();
      return cpuFinder(backend, device, this.#stamps);
    }
    const message = `The ${name} backend is not known, so its sizes are worked out from shapes alone.`;
    host.emit({ type: 'warning', message });
    return plainFinder(device);
  }
}
