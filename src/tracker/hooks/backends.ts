import { isWebGlBackend, isWebGpuBackend } from '../../tfjs/gpu-backends.js';
import { type Backend, isCpuBackend, isNativeBackend, isWasmBackend, type WasmBackend } from '../../tfjs/types.js';
import { type BufferFinder, cpuFinder, plainFinder, wasmFinder } from '../buffers/finders.js';
import { GpuPlacement } from '../buffers/gpu-placement.js';
import { GpuBackendHooks } from './gpu-backend.js';
import { nativeBackendHooks } from './native-backend.js';
import type { HookParts } from './parts.js';

function hookWasmWrites(backend: WasmBackend, { patches, failures }: HookParts): void {
  patches.replace(backend, 'move', (move) => (dataId, values, shape, dtype, refCount) => {
    try {
      move.call(backend, dataId, values, shape, dtype, refCount);
    } finally {
      patches.runSafely(() => failures.afterWasmWrite(backend, dataId, shape, dtype));
    }
  });
}

/** Meets each backend as it gets its first tensor: names its devices, hooks it, and picks the finder of its buffers. */
export class BackendHooks {
  readonly #parts: HookParts;
  readonly #startedLate: boolean;
  readonly #hookNative: ReturnType<typeof nativeBackendHooks>;

  constructor(parts: HookParts) {
    this.#parts = parts;
    this.#startedLate = parts.engine.state.numTensors > 0;
    this.#hookNative = nativeBackendHooks(parts);
  }

  attach(backend: Backend): BufferFinder {
    const { host, engine, listeners, fastPath } = this.#parts;
    fastPath.catchUp();
    const name = Object.keys(engine.registry).find((key) => engine.registry[key] === backend) ?? 'unknown';
    const gpu = isWebGlBackend(backend) || isWebGpuBackend(backend) ? new GpuBackendHooks(backend, name) : null;
    const placement = isNativeBackend(backend) && backend.isUsingGpuDevice ? new GpuPlacement(backend) : undefined;
    const devices = host.probe.attach({
      name,
      usesGpu: placement !== undefined,
      isGpuPackage: backend.isGPUPackage,
      copies: placement,
      wasmHeapBytes: isWasmBackend(backend) ? () => backend.wasm.HEAPU8.length : null,
      handleCount: isNativeBackend(backend) ? () => backend.numDataIds() : undefined,
      gpuPool: gpu?.facts,
      startedLate: this.#startedLate,
    });
    for (const info of devices) host.emit({ type: 'device', ...info });
    const [{ device }] = devices;
    listeners.backendStarted(backend, device);
    if (isNativeBackend(backend)) return this.#hookNative(backend, device, placement);
    return gpu?.hook(this.#parts, this.#startedLate) ?? this.#hook(backend, name, device);
  }

  #hook(backend: Backend, name: string, device: string): BufferFinder {
    if (isCpuBackend(backend)) return cpuFinder(backend, device, this.#parts.dataIds);
    if (isWasmBackend(backend)) {
      hookWasmWrites(backend, this.#parts);
      return wasmFinder(backend, device);
    }
    const message = `The ${name} backend is not known, so its sizes are worked out from shapes alone.`;
    this.#parts.host.emit({ type: 'warning', message });
    return plainFinder(device);
  }
}
