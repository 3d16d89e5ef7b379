import { elementsOf } from '../../core/snapshot.js';
import { type Site, userFrameOf } from '../../core/source-lines.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import type { Backend, Engine, KernelCall, WasmBackend } from '../../tfjs/types.js';
import type { Listener } from '../activity/listener.js';
import type { Ops } from '../activity/ops.js';
import type { ActivityState } from '../activity/state.js';
import type { Steps } from '../activity/steps.js';
import type { Buffers } from '../buffers/buffers.js';
import type { FastPath } from '../fast-path.js';
import type { TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Recorder } from '../recording/recorder.js';
import type { SavingsWatch } from '../savings/savings-watch.js';
import type { Origins } from '../stacks/origins.js';
import { failedRequestOf, type Request } from './allocation-errors.js';
import { PassedSizes } from './passed-sizes.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  fastPath: FastPath;
  origins: Origins;
  ledger: Ledger;
  buffers: Buffers;
  state: ActivityState;
  steps: Steps;
  ops: Ops;
  recorder: Recorder;
  savings: SavingsWatch;
}

/** Where an error was seen: in the kernel that failed, further out in its scope, or after every scope had ended. */
type Sighting = { call: KernelCall | null } | { site: Site | null; unwound: boolean };

/** A retry loop can fail thousands of times a second. After this many, one failure a second is described. */
const ALWAYS_DESCRIBED = 20;
const DESCRIBE_EVERY_MS = 1000;
/** TensorFlow's pool hands out multiples of this. */
const CHUNK_BYTES = 256;
/** The wasm backend's malloc takes its size modulo this, and so seems to succeed. */
const WASM_ADDRESSES = 2 ** 32;

/** Records a failed allocation where it happens, before the scopes around it free their tensors. */
export class FailureWatch implements Listener {
  /** What a GPU's kernel held when it threw, where the latest op was one that is metered. */
  scratchBytes: number | null = null;
  readonly #parts: Parts;
  readonly #sizes: PassedSizes;
  /** An error passes several hooks on its way out. */
  readonly #seen = new WeakSet<object>();
  readonly #devices = new WeakMap<Backend, string>();
  readonly #failedGpus = new Set<string>();
  #failures = 0;
  #describedAtMs = 0;
  #lastUploadBytes = 0;
  #copyingBytes = 0;
  #hasWasmFailed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#sizes = new PassedSizes(parts);
  }

  backendStarted(backend: Backend, device: string): void {
    this.#devices.set(backend, device);
  }

  kernelEnded(call: KernelCall, result: unknown): void {
    if (this.#sizes.isWorthNoting(call, result)) this.#sizes.note(call, result);
  }

  kernelFailed(error: unknown, call: KernelCall): void {
    this.#threw(error, call, () => ({ call }));
  }

  scopeFailed(error: unknown): void {
    const { engine, host } = this.#parts;
    const isInKernel = engine.state.kernelDepth > 0;
    this.#threw(error, null, () => (isInKernel ? { call: null } : { site: host.siteInStackOf(error), unwound: false }));
  }

  uncaught(error: unknown): void {
    this.#threw(error, null, () => ({ site: this.#parts.host.siteInStackOf(error), unwound: true }));
  }

  /** An op is about to take its inputs. Each is looked at before any is copied, so their sizes add up. */
  beginCopies(): void {
    this.#copyingBytes = 0;
  }

  /** TensorFlow is about to copy an array. A copy that cannot fit is a crash, so it is recorded beforehand. */
  beforeCopy(values: ArrayBufferView): void {
    const requestedBytes = values.byteLength;
    if (requestedBytes >= CHUNK_BYTES) this.#lastUploadBytes = requestedBytes;
    this.#copyingBytes += Math.ceil(requestedBytes / CHUNK_BYTES) * CHUNK_BYTES;
    if (!this.#parts.host.probe.lacksRoomFor?.(this.#copyingBytes)) return;
    // The first that cannot fit is the one to crash on.
    this.#copyingBytes = -Infinity;
    const requestedShape = [(values as Float32Array).length];
    const request = { device: null, requestedBytes, requestedShape, requestInferred: false };
    this.#describe({ source: 'upload', ...request }, { call: null });
  }

  /** The wasm backend does not look at what malloc returns: it writes at address 0, and some later op aborts. */
  afterWasmWrite(backend: WasmBackend, dataId: object, shape: number[], dtype: string): void {
    const requestedBytes = elementsOf(shape) * bytesPerElement(dtype);
    const offset = backend.dataIdMap.data.get(dataId)?.memoryOffset;
    const hasFailed = requestedBytes > 0 && (offset === 0 || (offset !== null && requestedBytes >= WASM_ADDRESSES));
    // What fails after the heap has been written over says nothing more.
    if (!hasFailed || this.#hasWasmFailed) return;
    this.#hasWasmFailed = true;
    const device = this.#devices.get(backend) ?? null;
    const request = { device, requestedBytes, requestedShape: shape, requestInferred: false };
    this.#failed({ source: 'wasm', ...request }, { call: null });
  }

  /** The running op has asked WebGPU for more than it allows, which throws nothing. */
  refused(request: Request): void {
    this.#failed(request, { call: null });
  }

  /** A GPU tells of its failure by an event, long after the op that met it. Only its first failure is of use. */
  gpuFailed(source: 'gpu-lost' | 'gpu-full', device: string): void {
    if (this.#failedGpus.has(device)) return;
    this.#failedGpus.add(device);
    const request = { source, device, requestedBytes: null, requestedShape: null, requestInferred: false };
    this.#failed(request, { site: null, unwound: true });
  }

  #threw(error: unknown, call: KernelCall | null, sighting: () => Sighting): void {
    if (typeof error !== 'object' || error === null || this.#seen.has(error) || this.#hasWasmFailed) return;
    const request = failedRequestOf(error, call);
    if (!request) return;
    this.#seen.add(error);
    const { engine, buffers } = this.#parts;
    // A backend is met at its first tensor, which may be this one.
    if (request.source === 'gpu-limit' && engine.backendInstance) buffers.finder(engine.backendInstance);
    if (/Dst tensor/.test((error as Error).message) && this.#lastUploadBytes > 0) {
      Object.assign(request, { requestedBytes: this.#lastUploadBytes, requestedShape: null, requestInferred: true });
    }
    const { scratchBytes } = this;
    const isMetered = scratchBytes !== null && request.source === 'native';
    this.#failed(isMetered ? { ...request, scratchBytes } : request, sighting());
  }

  #failed(request: Request, sighting: Sighting): void {
    const { host } = this.#parts;
    const isDue = ++this.#failures <= ALWAYS_DESCRIBED || host.now() - this.#describedAtMs >= DESCRIBE_EVERY_MS;
    if (isDue) this.#describe(request, sighting);
    else host.emit({ type: 'oom-again' });
  }

  #describe(request: Request, sighting: Sighting): void {
    const { host, engine, recorder, origins, state, steps, fastPath } = this.#parts;
    fastPath.catchUp();
    this.#describedAtMs = host.now();
    steps.end();
    // The process may not live to write its peak, or the evidence of a leak.
    recorder.flush();
    const backend = engine.registry[engine.backendName ?? ''];
    const origin = state.deferredMaker?.origin ?? origins.read();
    const frame = userFrameOf(origin.stack.frames);
    const here: Site | null = frame
      ? { file: frame.file, line: frame.line, ...(origin.inferred && { inferred: true }) }
      : null;
    const isInKernel = 'call' in sighting;
    const unwound = !isInKernel && sighting.unwound;
    recorder.snapshot('oom');
    this.#parts.savings.allocationFailed(origin.stack);
    host.emit({
      type: 'oom',
      ...request,
      device: request.device ?? (backend && this.#devices.get(backend)) ?? null,
      op: state.op,
      layer: state.place.layer,
      phase: state.phase,
      site: isInKernel ? here : (sighting.site ?? (unwound ? null : here)),
      unwound,
      growth: isInKernel ? this.#sizes.growthAt(origin, sighting.call, request.requestedShape) : null,
    });
  }
}
