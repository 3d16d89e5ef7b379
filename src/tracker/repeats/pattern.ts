import type { Reading } from '../../core/reading.js';
import type { Backend } from '../../tfjs/types.js';
import type { PointFacts } from '../fast-path.js';
import type { Entry } from '../ledger/entries.js';
import type { OffDevice } from '../ledger/ledger.js';
import type { Birth, Event } from './events.js';
import type { RepeatParts } from './parts.js';
import type { Inherited, Rehearsal } from './rehearsal.js';
import { succeed, type Tallies, talliesSince } from './tallies.js';

/** A place in a cycle where memory is read. */
export interface Stop {
  /** The events up to it. */
  at: number;
  tensorBytes: number;
  /** Not counting those of `uploads` that turn out to be shared. */
  offDevice: OffDevice[];
  /**
   * The live buffers that were filled in JavaScript, by their births in this cycle or in the one before. Whether
   * TensorFlow shares one or copies it goes by its address, and so differs from step to step.
   */
  uploads: { bytes: number; birth: number; isCarried: boolean }[];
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

function isAlike(a: Entry, { entry: b, tag }: Inherited): boolean {
  const isSameData = a.dtype === b.dtype && String(a.shape) === String(b.shape) && a.buffer.bytes === b.buffer.bytes;
  const isSameTag = (['name', 'category', 'role', 'layer'] as const).every((field) => a.tag[field] === tag[field]);
  return isSameData && isSameTag && a.op === b.op && a.origin.stack.line === b.origin.stack.line;
}

function numberedPoint({ point, readings }: Rehearsal): PointFacts<number> | null {
  if (!point) return null;
  const stopOf = (wanted: Reading): number => readings.findLastIndex(({ reading }) => reading === wanted);
  const { forward, backward, atPeak } = point;
  const numbered = {
    ...point,
    reading: stopOf(point.reading),
    atPeak: atPeak && stopOf(atPeak),
    forward: forward && { tensorBytes: forward.tensorBytes, reading: stopOf(forward.reading) },
    backward: backward && { tensorBytes: backward.tensorBytes, reading: stopOf(backward.reading) },
  };
  const stops = [numbered.atPeak, numbered.forward?.reading, numbered.backward?.reading];
  return stops.includes(-1) || numbered.reading !== readings.length - 1 ? null : numbered;
}

/** Called at the rehearsed cycle's end. Null where a cycle with the same events might do otherwise. */
export function patternOf(rehearsal: Rehearsal, parts: RepeatParts): Pattern | null {
  const { ledger, lifetimes, engine } = parts;
  const { events, base, readings } = rehearsal;
  const backend = engine.backendInstance;
  const period = lifetimes.latestId - base;
  const point = numberedPoint(rehearsal);
  const tallies = talliesSince(rehearsal.tallies, parts);
  if (!backend || !point || ledger.bytes !== rehearsal.bytes || ledger.pastStates.length > 0) return null;

  const born: Birth[] = [];
  const birthOf = new Map<number, number>();
  const survivors: Pattern['survivors'] = [];
  for (const { birth: noted } of events) {
    if (!noted) continue;
    const { entry } = noted;
    // A line that may be leaking has its stack read often, in case a rare leak hides among its calls.
    if (entry.origin.stack.call.watched?.isGrowing && !entry.isOfVariable) return null;
    const birth = born.push(noted) - 1;
    if (entry.buffer.firstId === entry.id) birthOf.set(entry.id, birth);
    if (entry.died !== 0) continue;
    const bufferBirth = birthOf.get(entry.buffer.firstId) ?? -1;
    survivors.push({ entry, birth, bufferBirth, wasOffDevice: born[bufferBirth]?.isOffDevice ?? false });
  }

  const replaced = rehearsal.replaced();
  const replaces = (entry: Entry, earlier: Inherited | undefined): boolean =>
    entry.id - (entry.isOfVariable ? 0 : period) === earlier?.entry.id &&
    entry.buffer.firstId > base &&
    entry.buffer.firstId - period === earlier.entry.buffer.firstId &&
    isAlike(entry, earlier) &&
    succeed(tallies, earlier.entry, entry);
  if (survivors.length !== replaced.length) return null;
  if (!survivors.every(({ entry }, at) => replaces(entry, replaced[at]))) return null;

  const stops = readings.map(({ at, tensorBytes, offDevice, uploads }): Stop => {
    const numbered = uploads.map(({ bytes, firstId }) => {
      const isCarried = firstId <= base;
      return { bytes, isCarried, birth: birthOf.get(isCarried ? firstId + period : firstId) ?? -1 };
    });
    return { at, tensorBytes, offDevice, uploads: numbered };
  });
  if (stops.some(({ uploads }) => uploads.some(({ birth }) => birth === -1))) return null;
  return { events, backend, base, period, survivors, stops, point, tallies };
}
