import { type Category, type CategoryBytes, noBytes } from '../../core/categories.js';
import type { Entry, TensorBuffer } from './entries.js';
import { type PastState, Watermark } from './past-state.js';
import { changedTag, nameOf, rankOf, type Tag } from './tags.js';

export interface OffDevice {
  device: string;
  gauge: string;
  bytes: number;
}

/** The bytes that are on their devices. */
export function heldBytesOf(tensorBytes: number, offDevice: OffDevice[]): number {
  let held = tensorBytes;
  for (const { bytes } of offDevice) held -= bytes;
  return held;
}

/** Spelled out, since a computed key costs several times as much, and this runs twice for every tensor. */
function addBytes(totals: CategoryBytes, category: Category, bytes: number): void {
  if (category === 'activation') totals.activation += bytes;
  else if (category === 'gradient') totals.gradient += bytes;
  else if (category === 'optimizer') totals.optimizer += bytes;
  else if (category === 'anonymous') totals.anonymous += bytes;
  else totals.parameter += bytes;
}

/** Whether the capture counts any of a buffer's sharers. The oldest is the first to be counted. */
function isCounted({ first }: TensorBuffer): boolean {
  return first !== null && (first.partOf ?? first).kind !== 0;
}

/** The live tensors in birth order, and their true bytes. Each birth and death costs the same however many live. */
export class Ledger {
  /** Ticks at each birth and death. */
  clock = 0;
  bytes = 0;
  readonly categories: CategoryBytes = noBytes();
  /** The bytes of the live buffers that are off their device, by device. */
  readonly offDevice: OffDevice[] = [];
  newest: Entry | null = null;
  readonly watermark = new Watermark();
  peakBytes = 0;
  /** The bytes are at a new peak, and nothing has died since. */
  atPeak = false;
  /** The past states that deaths are noted for. */
  readonly pastStates: PastState[] = [];

  /** What the capture has yet to count: the kinds of counted entries that died, and entries whose row may differ. */
  readonly departedKinds: number[] = [];
  readonly staleEntries = new Set<Entry>();
  readonly staleBuffers = new Set<TensorBuffer>();

  add(entry: Entry): void {
    entry.born = ++this.clock;
    entry.previous = this.newest;
    if (this.newest) this.newest.next = entry;
    this.newest = entry;

    const { buffer } = entry;
    buffer.link(entry);
    if (buffer.owner) {
      if (rankOf(entry.tag) > rankOf(buffer.owner.tag)) this.#setOwner(buffer, entry);
      return;
    }
    buffer.owner = entry;
    buffer.category = entry.tag.category;
    this.#charge(buffer, 1);
    if (this.bytes > this.watermark.bytes) this.watermark.set(this.bytes, this.categories);
    if (this.bytes > this.peakBytes) {
      this.peakBytes = this.bytes;
      this.atPeak = true;
    }
  }

  remove(entry: Entry): void {
    entry.died = ++this.clock;
    const { previous, next, buffer } = entry;
    if (previous) previous.next = next;
    if (next) next.previous = previous;
    else this.newest = previous;
    entry.previous = null;
    entry.next = null;
    if (entry.kind !== 0) this.departedKinds.push(entry.kind);
    this.#noteForPastStates(entry);

    buffer.unlink(entry);
    if (buffer.owner !== entry) return;
    const heir = buffer.bestSharer(rankOf(entry.tag));
    if (heir) {
      this.#setOwner(buffer, heir);
    } else {
      this.#charge(buffer, -1);
      buffer.owner = null;
    }
  }

  /** Gives a live entry another tag, or takes note that its own has changed. Past states see the new tag too. */
  retag(entry: Entry, tag: Tag): void {
    const { buffer } = entry;
    const mayRankLower = tag === entry.tag || rankOf(tag) < rankOf(entry.tag);
    entry.tag = tag;
    if (entry.died !== 0 || !buffer.owner || buffer.isWaiting) return;
    this.markStale(entry);
    if (buffer.owner === entry) {
      if (buffer.first !== buffer.last && isCounted(buffer)) this.staleBuffers.add(buffer);
      this.#setOwner(buffer, (mayRankLower && buffer.bestSharer(Infinity)) || entry);
    } else {
      const lead = rankOf(tag) - rankOf(buffer.owner.tag);
      if (lead > 0 || (lead === 0 && entry.born < buffer.owner.born)) this.#setOwner(buffer, entry);
    }
    if (entry.imaginaryPart) this.retag(entry.imaginaryPart, tag);
  }

  /** Retags from now on: past states keep the tag that the entry had. */
  retagFromNow(entry: Entry, tag: Tag): void {
    this.#noteForPastStates(entry);
    this.retag(entry, changedTag(tag, { earlier: { until: ++this.clock, tag: entry.tag } }));
  }

  /** Says where a buffer's memory now is. */
  place(buffer: TensorBuffer, device: string, offDevice: boolean): void {
    const isLive = buffer.owner !== null;
    if (isLive && buffer.offDevice) this.#offDeviceOf(buffer.device).bytes -= buffer.bytes;
    if (device !== buffer.device) this.staleBuffers.add(buffer);
    buffer.device = device;
    buffer.offDevice = offDevice;
    if (isLive && offDevice) this.#offDeviceOf(device).bytes += buffer.bytes;
  }

  get heldBytes(): number {
    return heldBytesOf(this.bytes, this.offDevice);
  }

  *bornAfter(clock: number): Generator<Entry> {
    for (let entry = this.newest; entry && entry.born > clock; entry = entry.previous) yield entry;
  }

  #noteForPastStates(entry: Entry): void {
    for (const past of this.pastStates) if (entry.born <= past.clock) past.changed.push(entry);
  }

  #charge(buffer: TensorBuffer, sign: 1 | -1): void {
    const bytes = sign * buffer.bytes;
    this.bytes += bytes;
    addBytes(this.categories, buffer.category, bytes);
    if (buffer.offDevice) this.#offDeviceOf(buffer.device).bytes += bytes;
  }

  #offDeviceOf(device: string): OffDevice {
    for (const total of this.offDevice) if (total.device === device) return total;
    const total = { device, gauge: `${device}/offDevice`, bytes: 0 };
    this.offDevice.push(total);
    return total;
  }

  #setOwner(buffer: TensorBuffer, owner: Entry): void {
    const before = buffer.owner;
    if (before && before !== owner) {
      this.markStale(before);
      this.markStale(owner);
      if (isCounted(buffer) && nameOf(before.tag, before.op) !== nameOf(owner.tag, owner.op)) {
        this.staleBuffers.add(buffer);
      }
    }
    buffer.owner = owner;
    if (buffer.category === owner.tag.category) return;
    addBytes(this.categories, buffer.category, -buffer.bytes);
    buffer.category = owner.tag.category;
    addBytes(this.categories, buffer.category, buffer.bytes);
  }

  /** Takes note that an entry's row may have changed. */
  markStale(entry: Entry): void {
    const whole = entry.partOf ?? entry;
    if (whole.kind !== 0 && whole.died === 0) this.staleEntries.add(whole);
  }
}
