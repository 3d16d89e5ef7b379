// Slows the growth of a long run's capture. It stays append-only: what is left out is never written.
import { totalOf } from '../core/categories.js';
import { addCount } from '../core/live-set.js';
import type { CaptureRecord, Changes, LineTotals, PointRecord, SnapshotRecord } from '../core/records.js';
import { maxAllocatedOf } from '../core/timeline.js';

type Of<Type> = Extract<CaptureRecord, { type: Type }>;
type Moment = PointRecord | SnapshotRecord;

/** A batch is written this often, so a live view lags by no more. */
export const BATCH_MS = 10_000;
/** A figure that passes its highest by this much is written at once, since the process may be about to die of it. */
const URGENT_RISE = 1.01;
/** A batch is pruned whenever it has gained this many records, so that few of them wait in memory. */
const PRUNE_EVERY = 64;
/** The highest of each batch is kept of these two, since the charts draw them. Of any other, only a new high is. */
const [TENSORS, ALLOCATED] = ['(tensors)', '(allocated)'];

/** Every figure whose highest value a report may give. */
function figuresOf(moment: Moment): [name: string, value: number][] {
  if (moment.type === 'snapshot') return Object.entries(moment.reading);
  const { peak, reading, forward, backward } = moment;
  const gauges = [reading, forward?.reading, backward?.reading].flatMap((read) => Object.entries(read ?? {}));
  return [[TENSORS, totalOf(peak)], [ALLOCATED, maxAllocatedOf(moment) ?? 0], ...gauges];
}

/** For a record that a later one of its type and subject replaces. Null for any other. */
function subjectOf(record: CaptureRecord): string | null {
  switch (record.type) {
    case 'anatomy':
    case 'saver':
      return '';
    case 'savings':
      return record.atFailure ? null : '';
    case 'pool':
      return record.device;
    case 'buildup':
      return `${record.cause} ${record.stack}`;
    case 'disposed-use':
      return [record.made, record.disposed, record.used, record.isMadeInferred].join();
    default:
      return null;
  }
}

/** Leaves out the moments that are not `kept`, and sums the changes and the counts between those that are. */
function pruned(records: Of<'changes' | 'skip' | Moment['type']>[], kept: ReadonlySet<Moment>): typeof records {
  const result: typeof records = [];
  const changes = new Map<number, number>();
  let skip: Of<'skip'> = { type: 'skip', steps: 0, samples: 0 };
  const settle = (): void => {
    if (changes.size > 0) result.push({ type: 'changes', changes: [...changes].flat() });
    if (skip.steps + skip.samples > 0) result.push(skip);
    changes.clear();
    skip = { type: 'skip', steps: 0, samples: 0 };
  };
  for (const record of records) {
    if (record.type === 'changes') {
      for (const [kind, change] of pairsOf(record.changes)) addCount(changes, kind, change);
    } else if (record.type === 'skip') {
      skip.steps += record.steps;
      skip.samples += record.samples;
    } else if (kept.has(record)) {
      settle();
      result.push(record);
    } else if (record.type === 'point') {
      skip[record.kind === 'sample' ? 'samples' : 'steps']++;
    }
  }
  settle();
  return result;
}

function* pairsOf(changes: Changes): Generator<[kind: number, change: number]> {
  for (let at = 0; at < changes.length; at += 2) yield [changes[at] ?? 0, changes[at + 1] ?? 0];
}

/**
 * Gathers records into batches. Of each it writes the highest point, every new high, the last step, and the latest of
 * whatever replaces its earlier self. So the peaks, the live tensors and the evidence of leaks come out as they would have.
 */
export class CaptureThinner {
  readonly #write: (record: CaptureRecord) => void;
  #batch: Parameters<typeof pruned>[0] = [];
  #pruneAt = PRUNE_EVERY;
  /** The moments of the batch that are kept, by the reason. */
  readonly #kept = new Map<string, Moment>();
  /** Each figure's highest: in this batch for the two that are drawn, and otherwise in the run. */
  readonly #highest = new Map<string, number>();
  readonly #urgentAbove = new Map<string, number>();
  /** A kind is defined only once a record that is written names it. */
  readonly #undefinedKinds = new Map<number, Of<'kind'>>();
  readonly #lines = new Map<string, LineTotals>();
  #growth: Of<'growth'> | null = null;
  /** Records of which a later one replaces an earlier. */
  readonly #latest = new Map<string, CaptureRecord>();
  #isUrgent = false;
  /** The snapshot of an urgent peak comes a little after its point. */
  #awaitsPeak = false;
  #writtenMs = -Infinity;

  constructor(write: (record: CaptureRecord) => void) {
    this.#write = write;
  }

  add(record: CaptureRecord): void {
    switch (record.type) {
      case 'point':
      case 'snapshot':
        this.#weigh(record);
        this.#hold(record);
        break;
      case 'changes':
        this.#hold(record);
        break;
      case 'stack':
        this.#write(record);
        break;
      case 'kind':
        this.#undefinedKinds.set(record.id, record);
        break;
      case 'forget':
        this.#writeBatch();
        this.#write({ type: 'forget', kinds: record.kinds.filter((id) => !this.#undefinedKinds.delete(id)) });
        break;
      case 'lines':
        for (const totals of record.lines) this.#lines.set(`${totals.line}:${totals.file}`, totals);
        break;
      case 'growth':
        this.#growth = this.#growth ? mergedGrowth(this.#growth, record) : record;
        break;
      default:
        this.#addOther(record);
    }
  }

  /** Writes the batch if its time has come. `nowMs` is on any one clock. */
  writeIfDue(nowMs: number): void {
    if (!this.#isUrgent && nowMs - this.#writtenMs < BATCH_MS) return;
    this.#writtenMs = nowMs;
    this.#writeBatch();
  }

  #addOther(record: CaptureRecord): void {
    const subject = subjectOf(record);
    if (subject !== null) {
      this.#latest.set(`${record.type} ${subject}`, record);
      return;
    }
    // Any other record is rare, and may depend on all that came before it.
    this.#writeBatch();
    this.#define(this.#undefinedKinds.keys());
    this.#write(record);
  }

  #weigh(moment: Moment): void {
    const isPoint = moment.type === 'point';
    this.#kept.set(
      isPoint ? (moment.kind === 'sample' ? 'last sample' : 'last step') : `latest ${moment.label}`,
      moment,
    );
    if (!isPoint && moment.label === 'peak' && this.#awaitsPeak) [this.#isUrgent, this.#awaitsPeak] = [true, false];
    for (const [name, value] of figuresOf(moment)) {
      if (value <= (this.#highest.get(name) ?? -Infinity)) continue;
      this.#highest.set(name, value);
      this.#kept.set(`highest ${name}`, moment);
      if (value <= (this.#urgentAbove.get(name) ?? -Infinity)) continue;
      this.#urgentAbove.set(name, value * URGENT_RISE);
      this.#isUrgent = true;
      this.#awaitsPeak ||= name === TENSORS;
    }
  }

  #hold(record: Of<'changes'> | Moment): void {
    if (this.#batch.push(record) < this.#pruneAt) return;
    this.#batch = pruned(this.#batch, new Set(this.#kept.values()));
    this.#pruneAt = 2 * this.#batch.length + PRUNE_EVERY;
  }

  #define(ids: Iterable<number>): void {
    for (const id of ids) {
      const kind = this.#undefinedKinds.get(id);
      if (kind) this.#write(kind);
      this.#undefinedKinds.delete(id);
    }
  }

  #writeBatch(): void {
    for (const record of pruned(this.#batch, new Set(this.#kept.values()))) {
      const changes = record.type === 'changes' ? record.changes : record.type === 'snapshot' ? record.offset : [];
      this.#define([...pairsOf(changes)].map(([kind]) => kind));
      this.#write(record);
    }
    if (this.#lines.size > 0) this.#write({ type: 'lines', lines: [...this.#lines.values()] });
    if (this.#growth) this.#write(this.#growth);
    for (const record of this.#latest.values()) this.#write(record);
    [this.#batch, this.#growth, this.#isUrgent, this.#pruneAt] = [[], null, false, PRUNE_EVERY];
    this.#kept.clear();
    this.#lines.clear();
    this.#latest.clear();
    for (const name of [TENSORS, ALLOCATED]) this.#highest.delete(name);
  }
}

/** One record that has the effect of both. A reader applies `cleared` before `sources`. */
function mergedGrowth(earlier: Of<'growth'>, later: Of<'growth'>): Of<'growth'> {
  const replaced = new Set([...later.cleared, ...later.sources.map(({ stack }) => stack)]);
  return {
    ...later,
    sources: [...earlier.sources.filter(({ stack }) => !replaced.has(stack)), ...later.sources],
    cleared: [...new Set([...earlier.cleared, ...later.cleared])],
  };
}
