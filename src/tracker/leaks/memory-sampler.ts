import type { Progress } from '../../core/leaks/evidence.js';
import { gaugeOf, type Reading } from '../../core/reading.js';
import { MIB } from '../../core/units.js';
import type { Engine } from '../../tfjs/types.js';
import type { TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Origin, Origins } from '../stacks/origins.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  origins: Origins;
  ledger: Ledger;
}

const FIRST_SAMPLE_AT = 4;
/** Memory is sampled each time the iterations double, and more often while it rises, to see it level off. */
export const SAMPLE_SPACING = { calm: 2, rising: 1.25 };
/** Upper bounds on the profiler's own heap: a point of the timeline, which stops growing, and a stack or signature. */
const OWN_BYTES = { point: 2000, maxPoints: 2048, stack: 1500, signature: 300, kind: 700, note: 500, disposal: 300 };
/** The program's collections are watched only for this many samples after the heap has passed its highest by so much. */
const WATCHING = { samples: 3, riseBytes: 8 * MIB };

/** All that `malloc` has handed out, less JavaScript's share. Only a device that is read from `malloc` has `v8`. */
function nativeHeapOf(reading: Reading): number | null {
  const device = Object.keys(reading)
    .find((gauge) => gauge.endsWith('/v8'))
    ?.slice(0, -'/v8'.length);
  if (device === undefined) return null;
  const bytes = (name: string): number => gaugeOf(reading, device, name) ?? 0;
  return bytes('allocated') - bytes('buffers') - bytes('v8');
}

/** Writes the samples of the process's memory, which show what grows beside the tensors. */
export class MemorySampler {
  readonly #parts: Parts;
  #nextSampleAt = FIRST_SAMPLE_AT;
  #lastHeld = Infinity;
  /** These two bound the profiler's own memory. */
  #points = 0;
  #highestKind = 0;
  #highestHeap: number | undefined;
  #samplesToWatch = 0;
  #endWatch: (() => number | null) | undefined;
  #survived: number | undefined;
  #downloadedBytes = 0;
  /** The largest download since the last sample, while the heap rises. */
  #download: { bytes: number; origin: Origin } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  notePoint(): void {
    this.#points++;
    this.#highestKind = Math.max(this.#highestKind, this.#parts.ledger.newest?.kind ?? 0);
  }

  noteDownload(dataId: object): void {
    const { engine, origins } = this.#parts;
    const bytes = engine.state.tensorInfo.get(dataId)?.bytes ?? 0;
    this.#downloadedBytes += bytes;
    if (this.#samplesToWatch > 0 && bytes > 2 * (this.#download?.bytes ?? 0)) {
      this.#download = { bytes, origin: origins.read() };
    }
  }

  isDue(iterations: number): boolean {
    return iterations >= this.#nextSampleAt;
  }

  /** What the process holds outside JavaScript. */
  nativeBytes(): number {
    const { host, ledger } = this.#parts;
    return nativeHeapOf(host.probe.read('exact', ledger.heldBytes)) ?? host.heap?.read?.().resident ?? 0;
  }

  /** Takes in what the program's collections have shown, which would otherwise pile up. */
  pollCollections(goesOn: boolean): void {
    const survived = this.#endWatch?.() ?? null;
    if (survived !== null) this.#survived = survived - this.#ownBytes();
    this.#endWatch = goesOn && this.#samplesToWatch > 0 ? this.#parts.host.heap?.watchCollections?.() : undefined;
  }

  /** `collection` says whether a full one has only just been forced, or has run some time since the last sample. */
  sample(now: Progress, collection: 'forced' | 'seen' | null): void {
    const { host, ledger, engine, origins } = this.#parts;
    const heap = host.heap?.read?.();
    const reading = heap ? host.probe.read('exact', ledger.heldBytes) : {};
    const allocated = nativeHeapOf(reading);
    const wasmHeap = gaugeOf(reading, 'wasm', 'allocated');
    const { objects = 0, youngObjects = 0, buffers = 0, resident = 0 } = heap ?? {};
    // Buffers and young objects are mostly garbage, except straight after a forced collection.
    const old = objects - (collection === 'forced' ? 0 : youngObjects) - this.#ownBytes();
    const uncollected = old + buffers;
    const held = Math.max(0, uncollected) + (allocated ?? resident) + (wasmHeap ?? 0) - ledger.bytes;
    const spacing = held - this.#lastHeld > MIB || this.#samplesToWatch > 0 ? 'rising' : 'calm';
    this.#lastHeld = held;
    this.#nextSampleAt = Math.max(now.iterations + 2, now.iterations * SAMPLE_SPACING[spacing]);
    if (!heap) return;

    this.#highestHeap ??= uncollected;
    this.#samplesToWatch--;
    if (uncollected > this.#highestHeap + WATCHING.riseBytes) {
      this.#highestHeap = uncollected;
      this.#samplesToWatch = WATCHING.samples;
    }
    this.pollCollections(collection !== 'forced');
    host.emit({
      type: 'memory',
      ...now,
      tensors: Math.max(0, engine.state.numTensors),
      tensorBytes: ledger.bytes,
      heap: { forced: uncollected, seen: old, none: null }[collection ?? 'none'],
      resident,
      allocated,
      ...(collection !== 'forced' && { uncollected }),
      ...(this.#survived !== undefined && { survived: this.#survived }),
      // Fragmentation can make the heap twice as large as the tensors' peak.
      ...(wasmHeap !== null && { wasmHeap: wasmHeap - 2 * ledger.peakBytes }),
      downloaded: this.#downloadedBytes,
      downloadStack: this.#download ? origins.idOf(this.#download.origin) : null,
    });
    this.#survived = undefined;
    this.#download = undefined;
  }

  #ownBytes(): number {
    const { origins, engine, host } = this.#parts;
    // An open scope holds disposed tensors, and each of those holds our notes of it.
    const listed = engine.state.scopeStack.reduce((count, { track }) => count + track.length, 0);
    return (
      Math.min(this.#points, OWN_BYTES.maxPoints) * OWN_BYTES.point +
      listed * (OWN_BYTES.note + (host.thorough ? OWN_BYTES.disposal : 0)) +
      origins.stacks.size * OWN_BYTES.stack +
      origins.signaturesLearnt * OWN_BYTES.signature +
      Math.min(this.#highestKind, 8192) * OWN_BYTES.kind
    );
  }
}
