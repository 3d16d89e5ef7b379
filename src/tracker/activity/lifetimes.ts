import { isVariable, type Tensor, type Variable } from '../../tfjs/types.js';
import { Entry, type TensorBuffer, type TensorNote } from '../ledger/entries.js';
import { EntryTable } from '../ledger/entry-table.js';
import { tagIn } from '../ledger/tags.js';
import type { Tracker } from '../tracker.js';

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

  find(id: number): Entry | undefined {
    return this.#entries.get(id);
  }

  isOfVariable(entry: Entry): boolean {
    return entry.op === VARIABLE_OP;
  }

  /** `tensor` is null for a birth that is entered late. */
  born(note: TensorNote, buffer: TensorBuffer, tensor: Tensor | null): Entry {
    const { engine, calls, labels, steps, ledger, leaks } = this.#tracker;
    const earlier = this.#assigning;
    this.#assigning = null;
    if (earlier?.id === note.id) return this.#assigned(note, buffer, earlier, tensor);
    if (tensor && isVariable(tensor)) return this.#variableBorn(tensor, buffer);
    const isBare = calls.op === null;
    if (isBare) calls.startBareBirth(engine.state.scopeStack.length, note.shape.length);
    const origin = calls.origin();
    const before = ledger.bytes;
    const entry = new Entry(note, buffer, calls.op ?? '', tagIn(labels.place.tags, steps.phase), origin);
    this.#enter(entry, tensor);
    if (ledger.bytes > before) {
      if (ledger.bytes > calls.highestBytes) calls.highestBytes = ledger.bytes;
      this.highestRise = Math.max(this.highestRise, ledger.bytes - this.adopted.bytes);
      const { line } = origin.stack;
      if (line) {
        line.buffers++;
        line.allocatedBytes += ledger.bytes - before;
      }
    }
    if (tensor) leaks.born(entry, tensor);
    if (isBare) calls.end();
    return entry;
  }

  /** Called while the tensor's memory is still held, so that a reading taken now counts it. */
  dying(entry: Entry): void {
    const { ledger, steps, recorder, leaks } = this.#tracker;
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

  /** Hands live entries to the tensors whose ids are higher by `shift`. */
  renumber(entries: Entry[], shift: number): void {
    for (const entry of entries) this.#entries.remove(entry);
    for (const entry of entries) {
      entry.id += shift;
      this.#entries.add(entry);
    }
  }

  #assigned(note: TensorNote, buffer: TensorBuffer, earlier: Entry, variable: Tensor | null): Entry {
    const { labels, steps, leaks } = this.#tracker;
    const entry = this.#enter(new Entry(note, buffer, VARIABLE_OP, earlier.tag, earlier.origin), variable);
    leaks.assigned(entry, earlier);
    if (steps.phase === 'outside' && labels.hasGradient(entry)) steps.noteAssign();
    return entry;
  }

  #variableBorn(variable: Variable, buffer: TensorBuffer): Entry {
    const { labels, steps, origins, leaks, repeats } = this.#tracker;
    repeats.interrupt();
    if (steps.done !== null) steps.beforeBirth();
    const entry = new Entry(variable, buffer, VARIABLE_OP, labels.forVariable(variable), origins.read());
    leaks.born(this.#enter(entry, variable), variable);
    return entry;
  }

  #adopt(tensor: Tensor): Entry | null {
    const { engine, labels, origins, ledger, buffers, repeats } = this.#tracker;
    // Kernels are also handed bare tensor infos, which TF.js never disposes as tensors.
    if (tensor.isDisposedInternal !== false || !engine.state.tensorInfo.has(tensor.dataId)) return null;
    // Its birth may be among the events that are yet to be caught up on.
    if (repeats.replay) return null;
    repeats.interrupt();
    const before = ledger.bytes;
    const [op, tag] = isVariable(tensor)
      ? [VARIABLE_OP, labels.forVariable(tensor)]
      : ['tensor', labels.nowhere.tags.outside];
    const entry = this.#enter(new Entry(tensor, buffers.of(tensor, null), op, tag, origins.unknown), tensor);
    this.adopted.tensors++;
    this.adopted.bytes += ledger.bytes - before;
    return entry;
  }

  #enter(entry: Entry, tensor: Tensor | null): Entry {
    const { ledger, buffers, repeats } = this.#tracker;
    this.#entries.add(entry);
    ledger.add(entry);
    const imaginary = tensor?.dtype === 'complex64' ? buffers.imaginaryOf(tensor) : null;
    if (imaginary) {
      repeats.interrupt();
      entry.imaginaryPart = new Entry(entry, imaginary, entry.op, entry.tag, entry.origin);
      entry.imaginaryPart.partOf = entry;
      ledger.add(entry.imaginaryPart);
    }
    return entry;
  }
}
