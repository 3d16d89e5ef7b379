import { Entry } from './entries.js';
import type { Origin } from './origins.js';
import type { Stamps } from './stamps.js';
import type { Tag } from './tags.js';
import { isVariable, type Tensor, type Variable } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

const VARIABLE_OP = 'variable';

/** Enters tensors in the ledger as TF.js makes them, and strikes them out as it disposes them. */
export class Births {
  /** The tensors that were made before tracking began and have been found since, and their bytes. */
  readonly adopted = { tensors: 0, bytes: 0 };
  /** The most that the tensors have come to above what they were when tracking began. */
  highestRise = 0;
  readonly #tracker: Tracker;
  readonly #entries: Stamps<Entry>;
  /** A variable is being disposed for good. `assign` disposes one too, and then tracks it again. */
  disposingVariable = false;

  constructor(tracker: Tracker, entries: Stamps<Entry>) {
    this.#tracker = tracker;
    this.#entries = entries;
  }

  /** A live tensor's entry. A tensor from before tracking began gets one now. */
  entryOf(tensor: Tensor): Entry | null {
    const entry = this.#entries.get(tensor);
    if (entry) return entry.died === 0 ? entry : null;
    return this.#adopt(tensor);
  }

  isOfVariable(entry: Entry): boolean {
    return entry.op === VARIABLE_OP;
  }

  born(tensor: Tensor): void {
    const { engine, calls, labels, steps, ledger, leaks } = this.#tracker;
    if (isVariable(tensor)) {
      this.#variableBorn(tensor);
      return;
    }
    const isBare = calls.op === null;
    if (isBare) calls.startBareBirth(engine.state.scopeStack.length);
    const origin = calls.origin();
    const before = ledger.bytes;
    const entry = this.#enter(tensor, calls.op ?? '', labels.place.tags[steps.phase], origin);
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
    ledger.remove(entry);
    if (entry.imaginaryPart) ledger.remove(entry.imaginaryPart);
  }

  #variableBorn(variable: Variable): void {
    const { labels, steps, origins, leaks } = this.#tracker;
    const earlier = this.#entries.get(variable);
    if (earlier) {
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

  #enter(tensor: Tensor, op: string, tag: Tag, origin: Origin): Entry {
    const { ledger, buffers } = this.#tracker;
    const { shape, dtype } = tensor;
    const entry = new Entry(buffers.of(tensor), shape, dtype, op, tag, origin);
    this.#entries.set(tensor, entry);
    ledger.add(entry);
    const imaginary = dtype === 'complex64' ? buffers.imaginaryOf(tensor) : null;
    if (imaginary) {
      entry.imaginaryPart = new Entry(imaginary, shape, dtype, op, tag, origin);
      entry.imaginaryPart.partOf = entry;
      ledger.add(entry.imaginaryPart);
    }
    return entry;
  }
}
