import { METERS } from '../../core/meters.js';
import type { BackendFacts } from '../../core/probe.js';
import { isWebGlBackend, type WebGlBackend, type WebGpuBackend } from '../../tfjs/gpu-backends.js';
import { addListener } from '../activity/listener.js';
import { GpuFinder } from '../buffers/gpu-finder.js';
import { GpuPool } from '../buffers/gpu-pool.js';
import { PoolWatch } from '../leaks/pool-watch.js';
import { afterEach } from './gpu-parts.js';
import type { HookParts } from './parts.js';
import { hookWebGl } from './webgl.js';
import { hookWebGpu } from './webgpu.js';

const APIS: Record<string, string> = { webgl: 'WebGL', webgpu: 'WebGPU' };

/** TF.js only logs that a backend has failed, and goes on with the next best. */
export function hookGpuStart({ engine, host, patches }: HookParts): void {
  afterEach(patches, engine, 'initializeBackend', ({ success }: { success: unknown }, [name]: [string]) => {
    if (!Object.hasOwn(APIS, name)) return;
    const message = `The ${name} backend did not start: ${APIS[name]} is not available here.`;
    // A start that a later one has overtaken also counts as no success.
    const latestStart = (): unknown => Reflect.get(engine, 'pendingBackendInitId');
    const start = latestStart();
    const warn = (hasStarted: unknown): void =>
      patches.runSafely(() => void (hasStarted || latestStart() !== start || host.emit({ type: 'warning', message })));
    if (success instanceof Promise) void success.then(warn);
    else warn(success);
  });
}

/** One WebGL or WebGPU backend. The probe is told of its pool first, and it is hooked once its device has been named. */
export class GpuBackendHooks {
  readonly facts: BackendFacts['gpuPool'];
  readonly #backend: WebGlBackend | WebGpuBackend;
  readonly #pool: GpuPool;

  constructor(backend: WebGlBackend | WebGpuBackend, name: string) {
    const pool = new GpuPool(`gpu:${name}`);
    const source = (isWebGlBackend(backend) ? METERS.webgl : METERS.webgpu).name;
    this.#backend = backend;
    this.#pool = pool;
    this.facts = {
      info: { device: pool.device, backend: name, source },
      addGauges: (reading) => pool.addGauges(reading),
    };
  }

  hook(parts: HookParts, startedLate: boolean): GpuFinder {
    const { engine, patches, state, listeners } = parts;
    const backend = this.#backend;
    const pool = this.#pool;
    if (isWebGlBackend(backend)) hookWebGl(backend, { ...parts, pool, startedLate });
    else hookWebGpu(backend, { ...parts, pool, startedLate });

    const watch = new PoolWatch(pool.device, parts);
    pool.observer = watch;
    addListener(listeners, watch);
    for (const method of ['read', 'readSync', 'readToGPU']) {
      afterEach(patches, engine, method, () => state.op === null && watch.endPass());
    }

    const finder = new GpuFinder(isWebGlBackend(backend) ? backend.texData : backend.tensorMap, pool, parts);
    afterEach(patches, backend, 'uploadToGPU', (_, [dataId]: [object]) => finder.noteUpload(dataId));
    // On WebGPU, `dataToGPU` gives its tensor a buffer only after the tensor's birth.
    afterEach(patches, backend, 'readToGPU', ({ tensorRef }: { tensorRef: { dataId: object } }) =>
      finder.noteUpload(tensorRef.dataId),
    );
    return finder;
  }
}
