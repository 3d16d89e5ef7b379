import { elementsOf } from '../../core/snapshot.js';
import { type Site, userFrameOf } from '../../core/source-lines.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import { type Backend, type Engine, isWasmBackend, type KernelCall, type WasmBackend } from '../../tfjs/types.js';
import type { Tracker } from '../tracker.js';
import { failedRequestOf, type Request, siteInStackOf } from './allocation-errors.js';
import { PassedSizes } from './passed-sizes.js';

interface ScopeRunner {
  scopedRun(start: () => void, end: () => void, work: () => unknown): unknown;
}

interface WasmWriter {
  move(dataId: object, values: unknown, shape: number[], dtype: string, refCount: number): void;
}

/** Where an error was seen: in the kernel that failed, further out in its scope, or after every scope had ended. */
type Sighting = { call: KernelCall | null } | { site: Site | null; unwound: boolean };

/** A retry loop can fail thousands of times a second. After this many, one failure a second is described. */
const ALWAYS_DESCRIBED = 20;
const DESCRIBE_EVERY_MS = 1000;
/** The wasm backend's malloc takes its size modulo this, and so seems to succeed. */
const WASM_ADDRESSES = 2 ** 32;

/** Records a failed allocation where it happens, before the scopes around it free their tensors. */
export class FailureWatch {
  readonly #tracker: Tracker;
  readonly #sizes: PassedSizes;
  /** An error passes several hooks on its way out. */
  readonly #seen = new WeakSet<object>();
  readonly #devices = new WeakMap<Backend, string>();
  #failures = 0;
  #describedAtMs = 0;
  #lastUploadBytes = 0;
  #hasWasmFailed = false;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.#sizes = new PassedSizes(tracker);
  }

  /** `zeros` and the random ops fill their arrays outside any kernel, and some kernels open scopes of their own. */
  watchEngine(engine: Engine): void {
    if (!('scopedRun' in engine)) return;
    // Written out in full, since a wrapper would add two frames to the stack for each scope and each kernel.
    this.#tracker.patches.replace(engine as ScopeRunner, 'scopedRun', (scopedRun) => (start, end, work) => {
      const { kernelDepth } = engine.state;
      start();
      try {
        const result = work();
        end();
        return result;
      } catch (error) {
        // A kernel itself runs in such a scope, which frees nothing. `kernelFailed` comes next, and knows more.
        if (engine.state.kernelDepth === kernelDepth) this.#tracker.patches.guard(() => this.#scopeFailed(error));
        // Node shows the line that last threw an uncaught error, so TF.js ends the scope and throws it on.
        const fail = (): never => {
          throw error;
        };
        return scopedRun.call(engine, () => {}, end, fail);
      }
    });
  }

  watchBackend(backend: Backend, device: string): void {
    this.#devices.set(backend, device);
    if (isWasmBackend(backend)) this.#watchWasm(backend);
  }

  kernelPassed(call: KernelCall, result: unknown): void {
    try {
      if (this.#tracker.patches.active && this.#sizes.isWorthNoting(call, result)) this.#sizes.note(call, result);
    } catch (error) {
      this.#tracker.fault(error);
    }
  }

  kernelFailed(error: unknown, call: KernelCall): void {
    this.#threw(error, call, () => ({ call }));
  }

  /** Says whether TensorFlow will share the array. A copy that cannot fit is a crash, so it is recorded beforehand. */
  beforeUpload(values: ArrayBufferView): boolean {
    const { host, patches } = this.#tracker;
    try {
      if (!patches.active) return false;
      if (host.probe.sharesArray?.(values)) return true;
      const requestedBytes = values.byteLength;
      this.#lastUploadBytes = requestedBytes;
      if (!host.probe.lacksRoomFor?.(requestedBytes)) return false;
      const requestedShape = [(values as Float32Array).length];
      const request = { device: null, requestedBytes, requestedShape, requestInferred: false };
      this.#describe({ source: 'upload', ...request }, { call: null });
    } catch (error) {
      this.#tracker.fault(error);
    }
    return false;
  }

  uncaught(error: unknown): void {
    this.#threw(error, null, () => ({ site: siteInStackOf(error), unwound: true }));
  }

  #scopeFailed(error: unknown): void {
    const isInKernel = this.#tracker.engine.state.kernelDepth > 0;
    this.#threw(error, null, () => (isInKernel ? { call: null } : { site: siteInStackOf(error), unwound: false }));
  }

  #watchWasm(backend: WasmBackend): void {
    const { patches } = this.#tracker;
    patches.replace(backend as WasmBackend & WasmWriter, 'move', (move) => (dataId, values, shape, dtype, refCount) => {
      try {
        move.call(backend, dataId, values, shape, dtype, refCount);
      } finally {
        // The backend does not look at what malloc returns: it writes at address 0, and some later op aborts.
        const requestedBytes = elementsOf(shape) * bytesPerElement(dtype);
        const offset = backend.dataIdMap.data.get(dataId)?.memoryOffset;
        if (requestedBytes > 0 && (offset === 0 || (offset !== null && requestedBytes >= WASM_ADDRESSES))) {
          const device = this.#devices.get(backend) ?? null;
          const request = { device, requestedBytes, requestedShape: shape, requestInferred: false };
          // What fails after the heap has been written over says nothing more.
          if (!this.#hasWasmFailed) patches.guard(() => this.#failed({ source: 'wasm', ...request }, { call: null }));
          this.#hasWasmFailed = true;
        }
      }
    });
  }

  #threw(error: unknown, call: KernelCall | null, sighting: () => Sighting): void {
    if (typeof error !== 'object' || error === null || this.#seen.has(error) || this.#hasWasmFailed) return;
    const request = failedRequestOf(error, call);
    if (!request) return;
    this.#seen.add(error);
    if (/Dst tensor/.test((error as Error).message) && this.#lastUploadBytes > 0) {
      Object.assign(request, { requestedBytes: this.#lastUploadBytes, requestedShape: null, requestInferred: true });
    }
    this.#failed(request, sighting());
  }

  #failed(request: Request, sighting: Sighting): void {
    const { host } = this.#tracker;
    const isDue = ++this.#failures <= ALWAYS_DESCRIBED || host.now() - this.#describedAtMs >= DESCRIBE_EVERY_MS;
    if (isDue) this.#describe(request, sighting);
    else host.emit({ type: 'oom-again' });
  }

  #describe(request: Request, sighting: Sighting): void {
    const { host, engine, recorder, origins, calls, labels, steps, repeats } = this.#tracker;
    repeats.interrupt();
    this.#describedAtMs = host.now();
    steps.end();
    // The process may not live to write its peak, or the evidence of a leak.
    recorder.catchUp();
    const backend = engine.registry[engine.backendName ?? ''];
    const origin = origins.read();
    const frame = userFrameOf(origin.stack.frames);
    const here: Site | null = frame
      ? { file: frame.file, line: frame.line, ...(origin.inferred && { inferred: true }) }
      : null;
    const isInKernel = 'call' in sighting;
    const unwound = !isInKernel && sighting.unwound;
    recorder.snapshot('oom');
    host.emit({
      type: 'oom',
      ...request,
      device: request.device ?? (backend && this.#devices.get(backend)) ?? null,
      op: calls.op,
      layer: labels.place.layer,
      phase: steps.phase,
      site: isInKernel ? here : (sighting.site ?? (unwound ? null : here)),
      unwound,
      growth: isInKernel ? this.#sizes.growthAt(origin, sighting.call, request.requestedShape) : null,
    });
  }
}
