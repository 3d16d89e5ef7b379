import { elementsOf } from '../../core/snapshot.js';
import type { Attrs, Operand, Shape } from '../../tfjs/shapes/operand.js';
import type { Tensor, TensorInfo } from '../../tfjs/types.js';
import type { Kernel, KernelArgs, KernelResult } from '../engine-types.js';
import type { Parts } from '../run/executor.js';
import { traceIfLarge } from '../run/late-error.js';
import { costOf } from './cost.js';
import { mayBeView } from './deferrable.js';
import { type Call, StandIn, Value } from './graph.js';
import { MAX_OVERHEAD_BYTES } from './record.js';

const GIVE_LISTS = new Set(['Unpack', 'SplitV']);

export function isPending({ dataId }: TensorInfo): boolean {
  return dataId instanceof StandIn;
}

/** The program may change an array that it passed as a setting. */
function copyOf<Attr>(attr: Attr): Attr {
  if (Array.isArray(attr)) return attr.map(copyOf) as Attr;
  return ArrayBuffer.isView(attr) ? ((attr as unknown as Int32Array).slice() as Attr) : attr;
}

/** Writes calls into the record, and gives the program stand-ins for their outputs. */
export class Recorder {
  readonly #parts: Parts;
  #serial = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Whether putting a call off would cost more in copies of the program's arrays than it could save. */
  isBarredByArrays(kernel: string, inputs: Tensor[], outputs: Operand[]): boolean {
    const { arrays, record } = this.#parts;
    const isReady = !inputs.some(isPending);
    const made = outputs.reduce((sum, { shape }) => sum + elementsOf(shape), 0);
    return inputs.some((input) => {
      if (isPending(input)) return false;
      // The cpu backend casts by giving the same data another type.
      if ((record.leafOn(input.dataId)?.dtype ?? input.dtype) !== input.dtype) return true;
      arrays.upload(input);
      if (!arrays.isExposed(input)) return false;
      // A view must follow the array as it changes.
      if (isReady) return input.size >= made || outputs.some((output) => mayBeView(kernel, input, output));
      return input.size * Float32Array.BYTES_PER_ELEMENT > MAX_OVERHEAD_BYTES;
    });
  }

  defer(kernel: Kernel, args: KernelArgs, inputs: Tensor[], made: Operand[], cost?: number): KernelResult {
    const { record, deferral } = this.#parts;
    const name = kernel.kernelName;
    const attrs: Record<string, unknown> = {};
    for (const key in args.attrs) attrs[key] = copyOf(args.attrs[key]);
    const shapes = inputs.map(({ shape }) => shape.slice());
    const outputs = made.map(({ shape, dtype }) => new Value(shape.slice(), dtype));
    const [first] = outputs as [Value];
    const call: Call = {
      kernel,
      attrs,
      names: Array.isArray(args.inputs) ? null : Object.keys(args.inputs).filter((key) => args.inputs[key]),
      inputs: inputs.map((input) => this.#valueOf(input)),
      shapes,
      outputs,
      cost:
        cost ??
        costOf(
          name,
          shapes,
          outputs.map(({ shape }) => shape),
          attrs as Attrs,
        ),
      serial: this.#serial++,
      hasRun: false,
      trace: traceIfLarge(Math.max(first.bytes, (inputs[0]?.size ?? 0) * Float32Array.BYTES_PER_ELEMENT)),
      watchers: deferral.watchers,
      notes: deferral.watchers.map((watcher) => watcher.deferred()),
    };
    record.add(call);
    if (name === 'Relu' && isPending(inputs[0] as Tensor)) (call.inputs[0] as Value).relu = first;
    const infos = outputs.map((output) => this.standInFor(output, output.shape));
    return GIVE_LISTS.has(name) ? infos : (infos[0] as TensorInfo);
  }

  /** A clone, a reshape or a cast to the same type, which needs no call. */
  viewOf(kernel: string, standIn: StandIn, shape: Shape): TensorInfo {
    if (!this.#parts.traits.keepsDataId.has(kernel)) return this.standInFor(standIn.standsFor, shape);
    standIn.refs++;
    return { dataId: standIn, shape: shape as number[], dtype: standIn.standsFor.dtype };
  }

  standInFor(value: Value, shape: Shape): TensorInfo {
    return { dataId: this.#parts.record.newStandIn(value, shape), shape: shape as number[], dtype: value.dtype };
  }

  /** Called as the program reads real data, and so may get its array. */
  beforeRead(dataId: object): void {
    const { arrays, record } = this.#parts;
    const leaf = arrays.noteRead(dataId) ? record.leafOn(dataId) : undefined;
    if (leaf && !leaf.snapshot) this.#takeSnapshot(leaf, dataId);
  }

  #valueOf(tensor: Tensor): Value {
    const { arrays, record } = this.#parts;
    const { dataId } = tensor;
    if (dataId instanceof StandIn) return dataId.standsFor;
    const known = record.leafOn(dataId);
    if (known && (!known.snapshot || arrays.isUnchanged(dataId, known.snapshot))) return known;
    const leaf = record.newLeaf(tensor);
    if (arrays.isExposed(tensor)) this.#takeSnapshot(leaf, dataId);
    return leaf;
  }

  #takeSnapshot(leaf: Value, dataId: object): void {
    const contents = this.#parts.arrays.contentsOf(dataId);
    // A Node Buffer's own `slice` would not copy.
    if (contents) this.#parts.record.keepSnapshot(leaf, Uint8Array.prototype.slice.call(contents));
  }
}
