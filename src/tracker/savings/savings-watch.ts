import { LEAST_SAVING_BYTES, type Saving } from '../../core/savings/evidence.js';
import { type Engine, isTensor, type KernelCall } from '../../tfjs/types.js';
import type { Listener } from '../activity/listener.js';
import type { ActivityState } from '../activity/state.js';
import type { Tidies } from '../activity/tidies.js';
import type { DataIdMap } from '../buffers/data-id-map.js';
import type { TrackerHost } from '../host.js';
import type { Entry, TensorBuffer } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import { siteOf } from '../stacks/line-site.js';
import type { KnownStack } from '../stacks/stack-table.js';
import { type LiveBuffer, savingsAtFailure } from './at-failure.js';
import { BufferUse } from './buffer-use.js';
import { KernelLog } from './kernel-log.js';
import { PileUps } from './pile-ups.js';
import { saverGain } from './saver-gain.js';
import { unusedAmong } from './unused.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  ledger: Ledger;
  dataIds: DataIdMap;
  state: ActivityState;
  tidies: Tidies;
}

/** Smaller buffers are not followed, so a program of tiny ops pays one comparison for each event. */
const LEAST_BUFFER_BYTES = 4096;
/** A killed run keeps what was last written. The waits double between these two. */
const FIRST_WRITE_MS = 2000;
const LONGEST_WAIT_MS = 30_000;
const PRODUCT = /MatMul|Conv/;

const useOf = (buffer: TensorBuffer | undefined): BufferUse | null => (buffer?.use ?? null) as BufferUse | null;

/** Follows when each large buffer is last needed, to find what the peak holds in vain. */
export class SavingsWatch implements Listener {
  readonly #parts: Parts;
  readonly #log = new KernelLog();
  readonly #piles = new PileUps();
  /** Those that the running op has read or made. */
  readonly #touched: BufferUse[] = [];
  /** `at` is when the work that held the peak began. */
  readonly #peak = { bytes: 0, at: 0, stack: undefined as KnownStack | undefined };
  /** Counts ops. A piece of work is an outermost `tidy`, gradient call or update, or an op outside those. */
  #now = 0;
  #workFrom = 0;
  #backwardFrom = Infinity;
  #isInUpdate = false;
  #floorBytes = 0;
  #madeBytes = 0;
  #waitMs = FIRST_WRITE_MS;
  #nextWriteMs: number;
  #written = '[]';

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#nextWriteMs = parts.host.now() + FIRST_WRITE_MS;
  }

  born({ buffer, op, origin }: Entry, tensor: object | null, addedBytes: number): void {
    if (buffer.bytes < LEAST_BUFFER_BYTES) return;
    const known = useOf(buffer);
    if (known) this.#log.viewed(known);
    if (addedBytes === 0) return;
    const { engine, state } = this.#parts;
    const use = new BufferUse(buffer.bytes, origin, this.#now, this.#peak.bytes);
    if (state.phase === 'backward') use.pass = this.#backwardFrom;
    buffer.use = use;
    this.#madeBytes += use.bytes;
    this.#touched.push(use);
    if (!this.#isLogging()) return;
    const isFilled = tensor !== null && engine.state.kernelDepth === 0 && state.phase !== 'backward';
    if (isFilled) this.#log.filled(use);
    else this.#log.made(use, op);
  }

  read({ buffer }: Entry): void {
    const use = useOf(buffer);
    if (!use) return;
    this.#touch(use);
    if (this.#isLogging()) this.#log.read(use);
  }

  downloaded(dataId: object): void {
    const { dataIds, state, ledger } = this.#parts;
    const use = useOf(dataIds.get(dataId));
    if (!use) return;
    this.#touch(use);
    if (this.#isLogging()) this.#log.read(use);
    if (state.op !== null) return;
    this.opEnded('', undefined, ledger.bytes);
    this.atRest();
  }

  dying(entry: Entry, isAssign: boolean): void {
    const use = useOf(entry.buffer);
    if (use && isAssign) use.wasReplaced = true;
    if (!use || entry.buffer.first !== entry.buffer.last) return;
    use.isDead = true;
    const { phase, op } = this.#parts.state;
    // Inside an op, a layer or a pass, the tidy that ends is seldom the program's to change.
    if (phase === 'outside' && op === null) this.#piles.died(use);
  }

  kernelEnded({ kernelName: kernel = '', inputs, attrs }: KernelCall, result: unknown): void {
    if (this.#touched.length === 0 || !PRODUCT.test(kernel) || !isTensor(result) || !this.#isLogging()) return;
    const shapes = Object.values(inputs).flatMap((input) => (input ? [input.shape] : []));
    const product = { kernel, inputs: shapes, output: result.shape, transposeA: attrs?.transposeA === true };
    this.#log.noteProduct(product, this.#parts.state.op ?? '');
  }

  opEnded(op: string, stack: KnownStack | undefined, peakBytes: number): void {
    for (let use = this.#touched.pop(); use; use = this.#touched.pop()) {
      use.usedBy = stack;
      use.bytesAtUse = peakBytes;
      use.wasConverted = this.#madeBytes >= use.bytes;
    }
    this.#madeBytes = 0;
    if (peakBytes > this.#peak.bytes) Object.assign(this.#peak, { bytes: peakBytes, at: this.#workFrom, stack });
    this.#piles.opEnded(this.#now++, peakBytes);
    if (!this.#isLogging()) this.#floorBytes = Math.max(this.#floorBytes, peakBytes);
    this.#log.opEnded(op, peakBytes);
    if (this.#log.isFull) this.#cut('tidy');
  }

  phaseEnded(phase: 'forward' | 'backward'): void {
    this.#backwardFrom = phase === 'forward' && this.#parts.state.gradientCalls > 0 ? this.#now : Infinity;
    if (phase === 'backward') this.#cut('gradients');
  }

  atRest(): void {
    if (this.#isInWork()) return;
    this.#workFrom = this.#now;
    this.#backwardFrom = Infinity;
    this.#piles.atRest();
    this.#cut('tidy');
  }

  beforePoint(): void {
    const nowMs = this.#parts.host.now();
    if (nowMs < this.#nextWriteMs) return;
    this.#waitMs = Math.min(2 * this.#waitMs, LONGEST_WAIT_MS);
    this.#nextWriteMs = nowMs + this.#waitMs;
    this.#write(false);
  }

  stepRepeated(isWriteDue: boolean): void {
    // Such a step tells of its reads of older tensors, and of no op.
    if (this.#touched.length > 0) this.opEnded('', undefined, this.#parts.ledger.bytes);
    if (isWriteDue) this.beforePoint();
  }

  finishing(): void {
    this.#write(true);
  }

  /** `hasFinished` says that the program has ended, so that nothing will read its tensors again. */
  #write(hasFinished: boolean): void {
    const peak = this.#peak;
    if (peak.bytes < LEAST_SAVING_BYTES) return;
    this.atRest();
    const plan = this.#saverPlan();
    const facts = { floorBytes: this.#floorBytes, peakBytes: peak.bytes, site: siteOf(peak.stack) };
    // The batch that holds the peak may still be under way.
    const isLogged = this.#workFrom > peak.at || this.#log.kept.some(({ peakBytes }) => peakBytes >= 0.95 * peak.bytes);
    const savings = worthTelling([
      ...unusedAmong(ownOf(this.#live()), peak, hasFinished),
      ...this.#piles.savings(peak.bytes),
      ...(plan && isLogged ? [saverGain(this.#log.kept, plan, facts)] : []),
    ]);
    const text = JSON.stringify(savings);
    if (text === this.#written) return;
    this.#written = text;
    this.#parts.host.emit({ type: 'savings', atFailure: false, tensorBytes: peak.bytes, savings });
  }

  /** An allocation has failed, and no scope has yet freed its tensors. */
  allocationFailed(stack: KnownStack): void {
    const { host, ledger, state } = this.#parts;
    const live = this.#live();
    const unused = unusedAmong(ownOf(live), { bytes: ledger.bytes, at: this.#workFrom }, false);
    const inWork = savingsAtFailure(live, {
      now: this.#now,
      workFrom: this.#isInWork() ? this.#workFrom : Infinity,
      backwardFrom: this.#backwardFrom,
      isInPass: state.phase !== 'outside',
      site: siteOf(stack),
      canUseSaver: this.#saverPlan() !== null,
    });
    const savings = worthTelling([...unused.map((saving) => ({ ...saving, peakAfterBytes: null })), ...inWork]);
    host.emit({ type: 'savings', atFailure: true, tensorBytes: ledger.bytes, savings });
  }

  #saverPlan(): ReturnType<NonNullable<TrackerHost['saverPlanFor']>> {
    return this.#parts.host.saverPlanFor?.(this.#parts.engine) ?? null;
  }

  #live(): LiveBuffer[] {
    const live: LiveBuffer[] = [];
    for (const entry of this.#parts.ledger.bornAfter(0)) {
      const use = useOf(entry.buffer);
      if (use && entry.buffer.owner === entry) live.push({ buffer: entry.buffer, use });
    }
    return live;
  }

  #touch(use: BufferUse): void {
    if (use.usedAt === this.#now) return;
    this.#touched.push(use);
    use.usedAt = this.#now;
    use.reads++;
  }

  #isInWork(): boolean {
    const { state, tidies } = this.#parts;
    return tidies.isRunning || state.gradientCalls > 0 || state.phase === 'update';
  }

  /** The saver puts kernels off only inside a piece of work, and runs an update apart from what surrounds it. */
  #isLogging(): boolean {
    const isInUpdate = this.#parts.state.phase === 'update';
    if (isInUpdate !== this.#isInUpdate) this.#cut('tidy');
    this.#isInUpdate = isInUpdate;
    return this.#isInWork();
  }

  #cut(type: 'gradients' | 'tidy'): void {
    this.#log.cut(this.#isInUpdate ? 'update' : type, this.#parts.ledger.bytes, this.#now);
  }
}

/** Weights and an optimizer's slots are their model's to free. */
function ownOf(live: LiveBuffer[]): BufferUse[] {
  return live.flatMap(({ buffer, use }) => (buffer.category === 'parameter' || buffer.owner?.isOfVariable ? [] : use));
}

function worthTelling(savings: Saving[]): Saving[] {
  return savings.filter(({ bytes }) => bytes >= LEAST_SAVING_BYTES);
}
