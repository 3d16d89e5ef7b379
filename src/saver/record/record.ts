import { MIB } from '../../core/units.js';
import type { Shape } from '../../tfjs/shapes/operand.js';
import type { Tensor } from '../../tfjs/types.js';
import type { Values } from '../engine-types.js';
import type { RealTensors } from '../real-tensors.js';
import { type Call, StandIn, Value } from './graph.js';

/** A record may hold this much more than the program would have held without the saver. */
export const MAX_OVERHEAD_BYTES = 32 * MIB;
const MAX_CALLS = 250_000;
/** About what a call takes of the JavaScript heap, with its outputs. */
const BYTES_PER_CALL = 1024;

/** The calls that are put off. It counts references, so a call leaves it as soon as nothing wants its outputs. */
export class KernelRecord {
  /** Those that have never run, in the program's order, and their cost. */
  readonly fresh = new Set<Call>();
  freshCost = 0;
  /** Those that ran for a read, and will run again if their outputs are read. */
  readonly repeatable = new Set<Call>();
  readonly #tensors: RealTensors;
  /** The latest leaf on each real `dataId`. */
  readonly #leaves = new Map<object, Value>();
  /** What the program would hold by now without the saver, and what only the saver holds. */
  #deferredBytes = 0;
  #pinnedBytes = 0;

  constructor(tensors: RealTensors) {
    this.#tensors = tensors;
  }

  get length(): number {
    return this.fresh.size + this.repeatable.size;
  }

  get sparedBytes(): number {
    return this.#deferredBytes - this.#pinnedBytes;
  }

  get isFull(): boolean {
    return this.length * BYTES_PER_CALL - this.sparedBytes > MAX_OVERHEAD_BYTES || this.length >= MAX_CALLS;
  }

  /** In the program's order. */
  calls(): Call[] {
    const calls = [...this.repeatable, ...this.fresh];
    return this.repeatable.size > 0 ? calls.sort((a, b) => a.serial - b.serial) : calls;
  }

  add(call: Call): void {
    for (const input of call.inputs) input.readers++;
    for (const output of call.outputs) output.call = call;
    this.fresh.add(call);
    this.freshCost += call.cost;
  }

  markRepeatable(call: Call): void {
    this.#unlist(call);
    this.repeatable.add(call);
  }

  /** Takes a call out, and leaves it to the caller to release the values that are no longer wanted. */
  remove(call: Call): void {
    this.#unlist(call);
    for (const input of call.inputs) input.readers--;
    for (const output of call.outputs) output.call = null;
  }

  newStandIn(value: Value, shape: Shape): StandIn {
    const standIn = new StandIn(value, shape);
    if (value.standIns.push(standIn) === 1) this.#deferredBytes += value.bytes;
    return standIn;
  }

  dropStandIn(standIn: StandIn): void {
    const value = standIn.standsFor;
    const at = value.standIns.lastIndexOf(standIn);
    standIn.refs = 0;
    standIn.tensors = [];
    if (at === -1) return;
    value.standIns.splice(at, 1);
    if (value.standIns.length === 0) this.#deferredBytes -= value.bytes;
  }

  leafOn(dataId: object): Value | undefined {
    return this.#leaves.get(dataId);
  }

  newLeaf(tensor: Tensor): Value {
    const leaf = new Value(tensor.shape, tensor.dtype);
    leaf.real = this.#tensors.hold(tensor);
    this.listLeaf(leaf);
    return leaf;
  }

  listLeaf(leaf: Value): void {
    if (!leaf.real) return;
    this.#leaves.set(leaf.real.dataId, leaf);
    this.noteRelease(leaf.real.dataId);
  }

  keepSnapshot(leaf: Value, snapshot: Values): void {
    leaf.snapshot = snapshot;
    this.#pinnedBytes += leaf.bytes;
  }

  /** Called when a reference to real data has gone, which may have been the program's last. */
  noteRelease(dataId: object): void {
    const leaf = this.#leaves.get(dataId);
    if (!leaf?.real || leaf.isPinned || !this.#tensors.isOnlyHolder(leaf.real)) return;
    leaf.isPinned = true;
    this.#pinnedBytes += leaf.bytes;
  }

  /** Frees a value that is no longer wanted, and all that only it needed. */
  release(first: Value): void {
    const values = [first];
    for (let value = values.pop(); value; value = values.pop()) {
      if (value.isWanted) continue;
      const { call } = value;
      if (!call) this.free(value);
      else if (call.outputs.every((output) => !output.isWanted)) {
        this.remove(call);
        for (const input of call.inputs) values.push(input);
      }
    }
  }

  /** Frees a value's data. */
  free(value: Value): void {
    const { real } = value;
    if (!real) return;
    if (this.#leaves.get(real.dataId) === value) this.#leaves.delete(real.dataId);
    if (value.isPinned) this.#pinnedBytes -= value.bytes;
    if (value.snapshot) this.#pinnedBytes -= value.bytes;
    value.isPinned = false;
    value.real = value.snapshot = null;
    this.#tensors.release(real);
  }

  #unlist(call: Call): void {
    if (this.fresh.delete(call)) this.freshCost = this.fresh.size === 0 ? 0 : this.freshCost - call.cost;
    else this.repeatable.delete(call);
  }
}
