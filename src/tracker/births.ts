import { Entry, type TensorBuffer } from './entries.js';
import { EntryTable } from './entry-table.js';
import type { Origin } from './origins.js';
import { type Tag, tagIn } from './tags.js';
import { type Backend, isVariable, type Tensor, type Variable } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

const VARIABLE_OP = 'variable';

/** Enters tensors in the ledger as TF.js makes them, and strikes them out as it disposes them. */
export class Births {
  /** The tensors that were made before tracking began and have been found since, and their bytes. */
  readonly adopted = { tensors: 0, bytes: 0 };
  /** The most that the tensors have come to above what they were when tracking began. */
  highestRise = 0;
  readonly #tracker: Tracker;
  readonly #entries = new EntryTable();
  /** The entry of the variable that is in the middle of an `assign`. */
  #assigning: Entry | null = null;
  /** A variable is being disposed for good. `assign` disposes one too, and then tracks it again. */
  disposingVariable = false;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  /** A live tensor's entry. A tensor from before tracking began gets one now. */
  entryOf(tensor: Tensor): Entry | null {
    return this.#entries.get(tensor.id) ?? this.#adopt(tensor);
  }

  /** The buffer of a tensor that is in the ledger. */
  bufferOf(tensor: Partial<Tensor>): TensorBuffer | undefined {
    return tensor.id === undefined ? undefined : this.#entries.get(tensor.id)?.buffer;
  }

  isOfVariable(entry: Entry): boolean {
    return entry.op === VARIABLE_OP;
  }

  /** `backend` is null where the tensor is on a `dataId` that TF.js knew before. */
  born(tensor: Tensor, backend: Backend | null): void {
    const { engine, calls, labels, steps, ledger, leaks } = this.#tracker;
    if (isVariable(tensor)) {
      this.#variableBorn(tensor);
      return;
    }
    const isBare = calls.op === null;
    if (isBare) calls.startBareBirth(engine.state.scopeStack.length);
    const origin = calls.origin();
    const before = ledger.bytes;
    const entry = this.#enter(tensor, calls.op ?? '', tagIn(labels.place.tags, steps.phase), origin, backend);
    if (ledger.bytes > before) {
      if (ledger.bytes > calls.highestBytes) calls.highestBytes = ledger.bytes;
      this.highestRise = Math.max(this.highestRise, ledger.bytes - this.adopted.bytes);
      const { line } = origin.stack;
      if (line) {
        line.buffers++;
        line.allocatedBytes += ledger.bytes - before;
      }
    }
    leaks.born(entry, tensor);
    if (isBare) calls.end();
  }

  /** Called while the tensor's memory is still held, so that a reading taken now counts it. */
  dying(tensor: Tensor): void {
    const { ledger, steps, recorder, leaks } = this.#tracker;
    const entry = this.entryOf(tensor);
    if (!entry) return;
    if (ledger.atPeak) recorder.notePeak();
    else if (ledger.bytes >= recorder.stepPeakExpected) recorder.readStepPeak();
    const isAssign = this.isOfVariable(entry) && !this.disposingVariable;
    if (steps.done !== null && !isAssign) steps.beforeDeath(entry);
    leaks.dying(entry, isAssign);
    if (isAssign) this.#assigning = entry;
    this.#entries.remove(entry);
    ledger.remove(entry);
    if (entry.imaginaryPart) ledger.remove(entry.imaginaryPart);
  }

  #variableBorn(variable: Variable): void {
    const { labels, steps, origins, leaks } = this.#tracker;
    const earlier = this.#assigning;
    this.#assigning = null;
    if (earlier?.id === variable.id) {
      const entry = this.#enter(variable, VARIABLE_OP, earlier.tag, earlier.origin);
      leaks.assigned(entry, earlier);
      if (steps.phase === 'outside' && labels.hasGradient(entry)) steps.noteAssign();
      return;
    }
    if (steps.done !== null) steps.beforeBirth();
    leaks.born(this.#enter(variable, VARIABLE_OP, labels.forVariable(variable), origins.read()), variable);
  }

  #adopt(tensor: Tensor): Entry | null {
    const { engine, labels, origins, ledger } = this.#tracker;
    // Kernels are also handed bare tensor infos, which TF.js never disposes as tensors.
    if (tensor.isDisposedInternal !== false || !engine.state.tensorInfo.has(tensor.dataId)) return null;
    const before = ledger.bytes;
    const entry = isVariable(tensor)
      ? this.#enter(tensor, VARIABLE_OP, labels.forVariable(tensor), origins.unknown)
      : this.#enter(tensor, 'tensor', labels.nowhere.tags.outside, origins.unknown);
    this.adopted.tensors++;
    this.adopted.bytes += ledger.bytes - before;
    return entry;
  }

  #enter(tensor: Tensor, op: string, tag: Tag, origin: Origin, backend: Backend | null = null): Entry {
    const { ledger, buffers } = this.#tracker;
    const entry = new Entry(tensor, buffers.of(tensor, backend), op, tag, origin);
    this.#entries.add(entry);
    ledger.add(entry);
    const imaginary = tensor.dtype === 'complex64' ? buffers.imaginaryOf(tensor) : null;
    if (imaginary) {
      entry.imaginaryPart = new Entry(tensor, imaginary, op, tag, origin);
      entry.imaginaryPart.partOf = entry;
      ledger.add(entry.imaginaryPart);
    }
    return entry;
  }
}
