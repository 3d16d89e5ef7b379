import { type Engine, isVariable, type Tensor, type Variable } from '../../tfjs/types.js';
import type { Buffers } from '../buffers/buffers.js';
import type { FastPath } from '../fast-path.js';
import { Entry, type TensorBuffer, type TensorNote, VARIABLE_OP } from '../ledger/entries.js';
import { EntryTable } from '../ledger/entry-table.js';
import type { Ledger } from '../ledger/ledger.js';
import { tagIn } from '../ledger/tags.js';
import type { Origins } from '../stacks/origins.js';
import type { Label, Labels } from './labels.js';
import type { Listeners } from './listener.js';
import type { Ops } from './ops.js';
import type { ActivityState, Maker } from './state.js';
import type { Steps } from './steps.js';

interface Parts {
  engine: Engine;
  fastPath: FastPath;
  origins: Origins;
  ledger: Ledger;
  buffers: Buffers;
  state: ActivityState;
  labels: Labels;
  steps: Steps;
  ops: Ops;
  listeners: Listeners;
}

/** The `trace` of a tensor that is the memory saver's, which the leak watch then leaves alone. */
const SAVERS_OWN = Symbol('saver');

/** Enters tensors in the ledger as TF.js makes them, and strikes them out as it disposes them. */
export class Lifetimes {
  /** The tensors that were made before tracking began and have been found since, and their bytes. */
  readonly adopted = { tensors: 0, bytes: 0 };
  /** The most that the tensors have come to above what they were when tracking began. */
  highestRise = 0;
  /** The highest id of any tensor that the ledger has seen born. */
  latestId = -1;
  /** A variable is being disposed for good. `assign` disposes one too, and then tracks it again. */
  disposingVariable = false;
  /** The next tensor is the memory saver's clone of one that was made so. */
  nextMaker: Maker | null = null;
  readonly #parts: Parts;
  readonly #entries = new EntryTable();
  /** The entry of the variable that is in the middle of an `assign`. */
  #assigning: Entry | null = null;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A live tensor's entry. A tensor from before tracking began gets one now. */
  entryOf(tensor: Tensor): Entry | null {
    return this.#entries.get(tensor.id) ?? this.#adopt(tensor);
  }

  find(id: number): Entry | undefined {
    return this.#entries.get(id);
  }

  label(tensor: Tensor, label: Label): void {
    const entry = this.entryOf(tensor);
    if (entry) this.#parts.labels.set(entry, label);
  }

  /** `tensor` is null for a birth that is entered late. */
  born(note: TensorNote, buffer: TensorBuffer, tensor: Tensor | null): Entry {
    const { engine, ops, state, ledger, listeners } = this.#parts;
    const earlier = this.#assigning;
    this.#assigning = null;
    if (earlier?.id === note.id) return this.#assigned(note, buffer, earlier, tensor);
    if (note.id > this.latestId) this.latestId = note.id;
    if (tensor && isVariable(tensor)) return this.#variableBorn(tensor, buffer);
    const maker = this.nextMaker ?? state.deferredMaker;
    this.nextMaker = null;
    const isBare = state.op === null && !maker;
    if (isBare) ops.startBareBirth(engine.state.scopeStack.length, note.shape.length);
    const origin = maker?.origin ?? ops.origin();
    const tag = maker?.tag ?? tagIn(state.place.tags, state.phase);
    const entry = new Entry(note, buffer, maker?.op ?? state.op ?? '', tag, origin);
    if (maker) entry.trace = SAVERS_OWN;
    const addedBytes = this.#enter(entry, tensor);
    if (addedBytes > 0) {
      if (ledger.bytes > ops.highestBytes) ops.highestBytes = ledger.bytes;
      this.highestRise = Math.max(this.highestRise, ledger.bytes - this.adopted.bytes);
      const { line } = origin.stack;
      if (line) {
        line.buffers++;
        line.allocatedBytes += addedBytes;
      }
    }
    if (!buffer.isWaiting) listeners.born(entry, maker ? null : tensor, addedBytes);
    if (isBare) ops.end();
    return entry;
  }

  /** A tensor that was on a stand-in has its data, and goes into the ledger as what it was made as. */
  settled(tensor: Tensor): void {
    const { buffers, listeners } = this.#parts;
    const waiting = this.#entries.get(tensor.id);
    if (!waiting?.buffer.isWaiting) return;
    this.#entries.remove(waiting);
    const entry = new Entry(tensor, buffers.of(tensor, null), waiting.op, waiting.tag, waiting.origin);
    entry.trace = waiting.trace;
    const addedBytes = this.#enter(entry, tensor);
    if (!entry.isOfVariable) listeners.born(entry, tensor, addedBytes);
  }

  /** A kernel takes the tensor as an input. */
  read(entry: Entry): void {
    const { state, labels, listeners } = this.#parts;
    if (state.phase === 'forward') labels.noteInput(entry);
    listeners.read(entry);
  }

  kept(entry: Entry): void {
    const { labels, listeners } = this.#parts;
    entry.origin.escapes = true;
    labels.noteKept(entry);
    listeners.kept(entry);
  }

  /** Called while the tensor's memory is still held. */
  dying(entry: Entry): void {
    const { ledger, steps, listeners } = this.#parts;
    listeners.beforeDeath();
    const isAssign = entry.isOfVariable && !this.disposingVariable;
    if (steps.done !== null && !isAssign) steps.beforeDeath(entry);
    listeners.dying(entry, isAssign);
    if (isAssign) this.#assigning = entry;
    this.#entries.remove(entry);
    if (entry.buffer.isWaiting) entry.buffer.unlink(entry);
    else ledger.remove(entry);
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
    const { labels, steps, listeners } = this.#parts;
    const entry = new Entry(note, buffer, VARIABLE_OP, earlier.tag, earlier.origin);
    this.#enter(entry, variable);
    listeners.assigned(entry, earlier);
    if (labels.hasGradient(entry)) steps.noteAssign();
    return entry;
  }

  #variableBorn(variable: Variable, buffer: TensorBuffer): Entry {
    const { labels, steps, origins, listeners, fastPath } = this.#parts;
    fastPath.catchUp();
    if (steps.done !== null) steps.beforeBirth();
    const entry = new Entry(variable, buffer, VARIABLE_OP, labels.forVariable(variable), origins.read());
    listeners.born(entry, variable, this.#enter(entry, variable));
    return entry;
  }

  #adopt(tensor: Tensor): Entry | null {
    const { engine, labels, state, origins, buffers, fastPath } = this.#parts;
    // Kernels are also handed bare tensor infos, which TF.js never disposes as tensors.
    if (tensor.isDisposedInternal !== false || !engine.state.tensorInfo.has(tensor.dataId)) return null;
    // Its birth may be among the events that are yet to be replayed.
    if (fastPath.isReplaying) return null;
    fastPath.catchUp();
    const [op, tag] = isVariable(tensor)
      ? [VARIABLE_OP, labels.forVariable(tensor)]
      : ['tensor', state.nowhere.tags.outside];
    const entry = new Entry(tensor, buffers.of(tensor, null), op, tag, origins.unknown);
    this.adopted.tensors++;
    this.adopted.bytes += this.#enter(entry, tensor);
    return entry;
  }

  /** Returns the bytes that it adds to the ledger. */
  #enter(entry: Entry, tensor: Tensor | null): number {
    const { ledger, buffers, fastPath } = this.#parts;
    const before = ledger.bytes;
    this.#entries.add(entry);
    if (entry.buffer.isWaiting) {
      entry.buffer.link(entry);
      entry.buffer.owner ??= entry;
      return 0;
    }
    ledger.add(entry);
    const imaginary = tensor?.dtype === 'complex64' ? buffers.imaginaryOf(tensor) : null;
    if (imaginary) {
      fastPath.catchUp();
      entry.imaginaryPart = new Entry(entry, imaginary, entry.op, entry.tag, entry.origin);
      entry.imaginaryPart.partOf = entry;
      ledger.add(entry.imaginaryPart);
    }
    return ledger.bytes - before;
  }
}
