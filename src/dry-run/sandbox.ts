// Runs shape-only work on a program's live objects. The engine gets a new state and a new backend for the while, so
// no real tensor is freed or changed, and the objects' fields are put back afterwards.
import { elementsOf } from '../core/snapshot.js';
import { Patches } from '../tfjs/patches.js';
import { MAX_FOLDED_SIZE } from '../tfjs/shapes/small-values.js';
import { type Backend, type Engine, isNativeBackend, type NativeBackend } from '../tfjs/types.js';
import { hollowArray, hollowOutArrays } from './hollow-arrays.js';
import { areMadeUp } from './made-up-values.js';
import { PortableBackend } from './portable-backend.js';
import { SavedFields } from './saved-fields.js';
import { ShapeBinding } from './shape-binding.js';
import { replacePortableKernels, unbind } from './stand-ins.js';

interface Store extends Backend {
  refCount(dataId: object): number;
  readSync(dataId: object): object;
  move(dataId: object, values: object, shape: number[], dtype: string, refCount: number): void;
}

interface DataInfo {
  backend: Store;
  shape: number[];
  dtype: string;
}

interface SwappableEngine extends Engine {
  readonly backend: Store;
  backendInstance: Backend;
}

/** The engine's table of data. A real tensor's data gets a stand-in the first time that it is asked for. */
class StandInTable extends WeakMap<object, DataInfo> {
  readonly #real: WeakMap<object, DataInfo>;
  readonly #backend: Store;
  readonly #copied = new WeakSet<object>();

  constructor(real: WeakMap<object, DataInfo>, backend: Store) {
    super();
    this.#real = real;
    this.#backend = backend;
  }

  override has(dataId: object): boolean {
    return this.get(dataId) !== undefined;
  }

  override get(dataId: object): DataInfo | undefined {
    const info = this.#copied.has(dataId) ? undefined : this.#real.get(dataId);
    if (info) {
      const { backend, shape, dtype } = info;
      const read = elementsOf(shape) <= MAX_FOLDED_SIZE && dtype !== 'complex64' ? backend.readSync(dataId) : null;
      // A copy, since a small view of a large array would be counted at the array's size.
      const values = read && !areMadeUp(read) ? (read as Float32Array).slice() : hollowArray();
      this.#copied.add(dataId);
      this.#backend.move(dataId, values, shape, dtype, backend.refCount(dataId));
      this.set(dataId, { ...info, backend: this.#backend });
    }
    return super.get(dataId);
  }
}

function standInFor(real: Backend, name: string): Store {
  if (!isNativeBackend(real)) return new PortableBackend(name);
  const Native = real.constructor as new (binding: ShapeBinding) => NativeBackend;
  const backend = Object.assign(new Native(new ShapeBinding()), { isGPUPackage: Reflect.get(real, 'isGPUPackage') });
  return unbind(backend) as Backend as Store;
}

/** `work` must be synchronous, so that none of the program's other code runs on the stand-ins. Its patches come off afterwards. */
export function inSandbox<Result>(liveEngine: Engine, touched: object[], work: (patches: Patches) => Result): Result {
  const engine = liveEngine as SwappableEngine;
  const { backend: real, state, registry } = engine;
  const name = engine.backendName ?? '';
  const backend = standInFor(real, name);
  const saved = new SavedFields();
  for (const root of touched) saved.noteAll(root);
  const patches = new Patches((error) => {
    throw error;
  });
  try {
    const tensorInfo = new StandInTable(state.tensorInfo as WeakMap<object, DataInfo>, backend);
    const fresh = Object.assign(new (state.constructor as new () => typeof state)(), { tensorInfo });
    patches.swap(engine, 'state', fresh);
    patches.swap(engine, 'backendInstance', backend);
    patches.swap(engine, 'registry', { ...registry, [name]: backend });
    replacePortableKernels(patches);
    hollowOutArrays(engine, patches);
    // These also reach the tensors that a layer holds in a closure.
    patches.wrap(engine, 'runKernelFunc', (_engine, [call]) => {
      for (const input of Object.values((call as { inputs: object }).inputs)) tensorInfo.get(input?.dataId);
      return undefined;
    });
    patches.wrap(engine, 'disposeTensor', (_engine, [tensor]) => {
      if (state.tensorInfo.has((tensor as { dataId: object }).dataId)) saved.note(tensor as object);
      return undefined;
    });
    return work(patches);
  } finally {
    patches.undo();
    saved.restore();
  }
}
