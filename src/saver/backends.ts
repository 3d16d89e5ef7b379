// How the backends differ, as far as the saver must know.
import type { Store, Values } from './engine-types.js';

export interface BackendTraits {
  /** The kernels that give back their input's own `dataId`. Another view gets a new one, from `renewer`. */
  keepsDataId: ReadonlySet<string>;
  renewer: 'Reshape' | 'Identity';
  /** The field with its table of data, where a tensor's values can lie in an array of JavaScript's. */
  table: string | null;
  /** Its gather throws on a bad index. The GPU's backends do not look, and a read would stall them. */
  checksIndices: boolean;
  /** It runs a kernel on the CPU, which rounds differently, while no earlier kernel has uploaded the small inputs. */
  forwardsToCpu?: true;
}

const EVERY_VIEW = new Set(['Identity', 'Cast', 'Reshape', 'ExpandDims']);

/** On a backend that is not here, every kernel runs at once. */
export const BACKENDS: Readonly<Record<string, BackendTraits>> = {
  tensorflow: { keepsDataId: new Set(['Identity']), renewer: 'Reshape', table: 'tensorMap', checksIndices: true },
  cpu: { keepsDataId: EVERY_VIEW, renewer: 'Identity', table: 'data', checksIndices: true },
  wasm: { keepsDataId: new Set(['Reshape', 'ExpandDims']), renewer: 'Identity', table: null, checksIndices: true },
  webgl: { keepsDataId: EVERY_VIEW, renewer: 'Identity', table: 'texData', checksIndices: false, forwardsToCpu: true },
  webgpu: {
    keepsDataId: EVERY_VIEW,
    renewer: 'Identity',
    table: 'tensorMap',
    checksIndices: false,
    forwardsToCpu: true,
  },
};

/** The array that holds a tensor's values, while there is one. */
export function hostArrayOf(backend: Store, { table }: BackendTraits, dataId: object): Values | null {
  const values = table && Reflect.get(backend, table)?.data.get(dataId)?.values;
  return ArrayBuffer.isView(values) ? (values as Values) : null;
}
