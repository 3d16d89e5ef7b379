// Puts shape-only execution in place of each of TF.js's backends.
import type { Patches } from '../tfjs/patches.js';
import { type MissingRuleListener, tellingOfMissingRule } from '../tfjs/shapes/infer.js';
import type { Attrs } from '../tfjs/shapes/operand.js';
import { type Backend, type Engine, isNativeBackend, type NativeBackend, type TensorInfo } from '../tfjs/types.js';
import { valuesOf } from './hollow-arrays.js';
import { readValues } from './made-up-values.js';
import { PortableBackend } from './portable-backend.js';
import { dtypeNamed, ShapeBinding } from './shape-binding.js';

interface Kernel {
  kernelName: string;
  kernelFunc(call: { inputs: Record<string, TensorInfo>; attrs?: Attrs; backend: object }): unknown;
}

interface NativeInternals extends NativeBackend {
  readSync(dataId: object): object;
}

interface BackendRegistry {
  registerBackend(name: string, factory: () => Backend, priority?: number): boolean;
  setupRegisteredKernels(): void;
}

const NATIVE_NAME = 'tensorflow';
const GIVE_LISTS = ['Unpack', 'SplitV', 'TopK'];

/** Takes the native library from under one of tfjs-node's backends. */
export function unbind(backend: NativeBackend, onMissingRule?: MissingRuleListener): NativeBackend {
  const binding = new ShapeBinding();
  for (const method of ['executeOp', 'loadSavedModel'] as const) {
    const original: (...args: never[]) => unknown = binding[method].bind(binding);
    Reflect.set(binding, method, (...args: never[]) => tellingOfMissingRule(onMissingRule, () => original(...args)));
  }
  const { readSync } = backend as NativeInternals;
  const readHollow = (dataId: object): object => {
    const values = readSync.call(backend, dataId);
    const { shape = [], dtype } = backend.tensorMap.data.get(dataId) as { shape?: number[]; dtype?: number };
    return valuesOf(values) ?? readValues({ shape, dtype: dtypeNamed(dtype), values: null });
  };
  return Object.assign(backend, { binding, isUsingGpuDevice: false, readSync: readHollow });
}

/** Has the kernels of every backend but the native one run on a PortableBackend. A kernel that is absent stays so. */
export function replacePortableKernels(patches: Patches, onMissingRule?: MissingRuleListener): void {
  const registry: Map<string, Kernel> | undefined = Reflect.get(globalThis, '_tfGlobals')?.get('kernelRegistry');
  if (!registry) throw new Error('this version of TF.js keeps its kernels where a dry run cannot find them');
  const standIns = new Map<string, Kernel>();
  const standIn = (kernelName: string): Kernel => ({
    kernelName,
    kernelFunc({ inputs, attrs = {}, backend }) {
      const run = (): TensorInfo[] => (backend as PortableBackend).runKernel(kernelName, inputs, attrs);
      const outputs = tellingOfMissingRule(onMissingRule, run);
      return GIVE_LISTS.includes(kernelName) ? outputs : outputs[0];
    },
  });
  patches.replace(registry, 'get', (get) => (key) => {
    const real = get.call(registry, key);
    if (!real || key.startsWith(NATIVE_NAME)) return real;
    if (!standIns.has(key)) standIns.set(key, standIn(real.kernelName));
    return standIns.get(key);
  });
}

/** For an engine that is still loading: every backend that the program registers is a stand-in. */
export function replaceBackends(engine: Engine, patches: Patches, onMissingRule?: MissingRuleListener): void {
  const registry = engine as unknown as BackendRegistry;
  let hasKernels = false;
  patches.replace(registry, 'registerBackend', (register) => (name, factory, priority) => {
    if (!hasKernels) replacePortableKernels(patches, onMissingRule);
    hasKernels = true;
    const standIn = (): Backend => {
      const real = name === NATIVE_NAME ? factory() : null;
      return real && isNativeBackend(real) ? unbind(real, onMissingRule) : (new PortableBackend(name) as Backend);
    };
    return register.call(engine, name, standIn, priority);
  });
  // The wasm kernels would look for their functions in the module, which is never loaded.
  patches.replace(registry, 'setupRegisteredKernels', () => () => {});
}
