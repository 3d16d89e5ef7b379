import type { Reading } from '../../core/reading.js';
import type { Entry, TensorBuffer } from '../entries.js';
import type { Origin } from '../origins.js';
import type { PointFacts } from '../recorder.js';
import type { Tag } from '../tags.js';
import type { Backend } from '../tfjs-types.js';
import type { Tracker } from '../tracker.js';
import type { Event } from './events.js';
import { type Tallies, takeTallies, talliesSince } from './tallies.js';

/** A buffer that was filled in JavaScript. Whether TensorFlow shares it or copies it goes by its address. */
export interface Upload {
  device: string;
  bytes: number;
  /** The number of its birth, in this cycle or in the one before. */
  birth: number;
  isCarried: boolean;
}

/** A place in a cycle where memory is read. */
export interface Stop {
  /** The events up to it. */
  at: number;
  tensorBytes: number;
  /** Not counting those of `uploads` that turn out to be shared. */
  offDevice: { device: string; gauge: string; bytes: number }[];
  uploads: Upload[];
}

/** What a cycle does, where it leaves the ledger as it found it but for the ids of a few tensors. */
export interface Pattern {
  events: Event[];
  backend: Backend;
  /** The highest tensor id when the cycle began, and the ids that it used. */
  base: number;
  period: number;
  /** The tensors that outlive the cycle, with the numbers of their births and their buffers'. Each dies in the next. */
  survivors: { entry: Entry; birth: number; bufferBirth: number; wasOffDevice: boolean }[];
  /** The last is at the cycle's end. */
  stops: Stop[];
  /** In place of each reading is the number of its stop. */
  point: PointFacts<number>;
  tallies: Tallies;
}

interface NotedReading extends Omit<Stop, 'uploads'> {
  reading: Reading;
  uploads: TensorBuffer[];
}

/** An entry, and the tag that it had when the cycle began. */
interface Inherited {
  entry: Entry;
  tag: Tag;
}

function isAlike(a: Entry, { entry: b, tag }: Inherited): boolean {
  const isSameData = a.dtype === b.dtype && String(a.shape) === String(b.shape) && a.buffer.bytes === b.buffer.bytes;
  const isSameTag = (['name', 'category', 'role', 'layer'] as const).every((field) => a.tag[field] === tag[field]);
  return isSameData && isSameTag && a.op === b.op && a.origin.stack.line === b.origin.stack.line;
}

/** Notes all that a cycle does while it is tracked in full, in case the next one does the same. */
export class Rehearsal {
  readonly events: Event[] = [];
  /** Gives the step that ends the following this cycle's signatures, so that it is not the one to teach new ones. */
  readonly restoreSignatures: () => void;
  readonly #tracker: Tracker;
  /** What the cycle before left alive, oldest first. */
  readonly #inherited: Inherited[];
  /** The buffers of this cycle and the last that are large enough for TensorFlow to share. */
  #uploads: TensorBuffer[];
  readonly #readings: NotedReading[] = [];
  readonly #tallies: Tallies;
  readonly #bytes: number;
  readonly #base: number;
  #point: PointFacts<Reading> | null = null;

  /** `earlierClock` is the ledger's at the start of the cycle before. */
  constructor(tracker: Tracker, earlierClock: number) {
    const { ledger, cursor } = tracker;
    this.#tracker = tracker;
    this.restoreSignatures = tracker.origins.signatures.save();
    this.#inherited = [...ledger.bornAfter(earlierClock)].reverse().map((entry) => ({ entry, tag: entry.tag }));
    this.#uploads = [...new Set(this.#inherited.map(({ entry }) => entry.buffer))].filter(
      ({ mayBeShared }) => mayBeShared,
    );
    this.#tallies = takeTallies(tracker);
    this.#bytes = ledger.bytes;
    this.#base = cursor.base;
  }

  /** The event under way will need care in each cycle. */
  takeCare(): void {
    const event = this.events.at(-1);
    if (event) event.needsCare = true;
  }

  noteOrigin(origin: Origin): void {
    const event = this.events.at(-1);
    if (event) event.origin = origin;
  }

  noteBuffer(buffer: TensorBuffer): void {
    if (buffer.mayBeShared) this.#uploads.push(buffer);
  }

  noteReading(reading: Reading): void {
    const { ledger } = this.#tracker;
    this.#uploads = this.#uploads.filter(({ owner }) => owner !== null);
    const uploads = [...this.#uploads];
    const offDevice = ledger.offDevice.map((total) => {
      const shared = uploads.filter(({ isShared, device }) => isShared && device === total.device);
      return { ...total, bytes: shared.reduce((bytes, buffer) => bytes - buffer.bytes, total.bytes) };
    });
    this.#readings.push({ reading, at: this.events.length, tensorBytes: ledger.bytes, offDevice, uploads });
    this.takeCare();
  }

  notePoint(point: PointFacts<Reading>): void {
    this.#point = point;
  }

  /** The tensors that this cycle leaves alive will stand for later ones, whose stacks nobody will have read. */
  inferSurvivors(): void {
    const { ledger, births } = this.#tracker;
    for (const entry of ledger.bornAfter(this.#tallies.clock)) {
      if (entry.origin.inferred || births.isOfVariable(entry)) continue;
      entry.origin = entry.origin.carried ?? { ...entry.origin, inferred: true };
      ledger.markStale(entry);
    }
  }

  /** Whether it has left alive about as many tensors as it has freed. The last event may yet make or free one. */
  mayBeSteady(): boolean {
    const freed = this.#replaced().length;
    return Math.abs([...this.#tracker.ledger.bornAfter(this.#tallies.clock)].length - freed) <= 1;
  }

  /** Called at the cycle's end. Null where a cycle with the same events might do otherwise. */
  pattern(backend: Backend, period: number): Pattern | null {
    const { ledger, births } = this.#tracker;
    const { events } = this;
    const base = this.#base;
    const point = this.#numberedPoint();
    if (!point || ledger.bytes !== this.#bytes || ledger.moments.length > 0) return null;
    const born = events.flatMap(({ birth }) => birth ?? []);
    // A line that may be leaking has its stack read often, in case a rare leak hides among its calls.
    if (born.some(({ entry }) => entry.origin.stack.call.source?.isGrowing && !births.isOfVariable(entry))) return null;

    const birthOf = new Map(born.map(({ entry }, birth) => [entry.id, birth]));
    const survivors = born.flatMap(({ entry }, birth) => {
      const bufferBirth = birthOf.get(entry.buffer.firstId) ?? -1;
      return entry.died === 0 ? { entry, birth, bufferBirth, wasOffDevice: !!born[bufferBirth]?.isOffDevice } : [];
    });
    const replaced = this.#replaced();
    const replaces = (entry: Entry, earlier: Inherited | undefined): boolean =>
      entry.id - (births.isOfVariable(entry) ? 0 : period) === earlier?.entry.id &&
      entry.buffer.firstId > base &&
      entry.buffer.firstId - period === earlier.entry.buffer.firstId &&
      isAlike(entry, earlier);
    if (survivors.length !== replaced.length) return null;
    if (!survivors.every(({ entry }, at) => replaces(entry, replaced[at]))) return null;

    const stops = this.#readings.map(({ at, tensorBytes, offDevice, uploads }): Stop => {
      const recent = uploads.flatMap(({ device, bytes, firstId }) => {
        const isCarried = firstId <= base;
        const birth = birthOf.get(isCarried ? firstId + period : firstId);
        return birth === undefined ? [] : { device, bytes, birth, isCarried };
      });
      return { at, tensorBytes, offDevice, uploads: recent };
    });
    if (stops.some(({ uploads }, at) => uploads.length !== this.#readings[at]?.uploads.length)) return null;
    const tallies = talliesSince(this.#tallies, this.#tracker);
    return tallies && { events, backend, base, period, survivors, stops, point, tallies };
  }

  #replaced(): Inherited[] {
    return this.#inherited.filter(({ entry }) => entry.died !== 0);
  }

  #numberedPoint(): PointFacts<number> | null {
    const point = this.#point;
    if (!point) return null;
    const stopOf = (wanted: Reading): number => this.#readings.findLastIndex(({ reading }) => reading === wanted);
    const { forward, backward, atPeak } = point;
    const numbered = {
      ...point,
      reading: stopOf(point.reading),
      atPeak: atPeak && stopOf(atPeak),
      forward: forward && { tensorBytes: forward.tensorBytes, reading: stopOf(forward.reading) },
      backward: backward && { tensorBytes: backward.tensorBytes, reading: stopOf(backward.reading) },
    };
    const stops = [numbered.atPeak, numbered.forward?.reading, numbered.backward?.reading];
    return stops.includes(-1) || numbered.reading !== this.#readings.length - 1 ? null : numbered;
  }
}
