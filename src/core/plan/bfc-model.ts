// TensorFlow's allocator, "best fit with coalescing", over sizes alone. It follows bfc_allocator.cc.
import { MIB } from '../units.js';

export interface Chunk {
  readonly start: number;
  bytes: number;
  /** Its neighbours in its region. Chunks of two regions never join. */
  before: Chunk | null;
  after: Chunk | null;
}

const ALIGNMENT = 256;
const FIRST_REGION_BYTES = 2 * MIB;
/** A chunk is handed out whole unless it is twice the request, or this much larger. */
export const MOST_PADDING_BYTES = 128 * MIB;

export class BfcModel {
  readonly #free = new Set<Chunk>();
  readonly #limitBytes: number;
  #takenBytes = 0;
  #regionBytes: number;

  /** A pool that `grows` takes regions of doubling size as it needs them. Otherwise it is one region. */
  constructor(limitBytes: number, grows: boolean) {
    this.#limitBytes = limitBytes;
    this.#regionBytes = grows ? FIRST_REGION_BYTES : limitBytes;
  }

  /** Null where it runs out of memory. */
  allocate(requestedBytes: number): Chunk | null {
    const bytes = Math.ceil(requestedBytes / ALIGNMENT) * ALIGNMENT;
    const chunk = this.#bestFit(bytes) ?? this.#newRegion(bytes);
    if (!chunk) return null;
    this.#free.delete(chunk);
    if (chunk.bytes - bytes >= Math.min(bytes, MOST_PADDING_BYTES)) {
      const rest = { start: chunk.start + bytes, bytes: chunk.bytes - bytes, before: chunk, after: chunk.after };
      if (rest.after) rest.after.before = rest;
      chunk.after = rest;
      chunk.bytes = bytes;
      this.#free.add(rest);
    }
    return chunk;
  }

  free(chunk: Chunk): void {
    this.#free.add(chunk);
    this.#joinWithNext(chunk);
    if (chunk.before) this.#joinWithNext(chunk.before);
  }

  #joinWithNext(chunk: Chunk): void {
    const next = chunk.after;
    if (!next || !this.#free.has(chunk) || !this.#free.delete(next)) return;
    chunk.bytes += next.bytes;
    chunk.after = next.after;
    if (next.after) next.after.before = chunk;
  }

  #bestFit(bytes: number): Chunk | null {
    let best: Chunk | null = null;
    for (const chunk of this.#free) {
      if (chunk.bytes >= bytes && (!best || (chunk.bytes - best.bytes || chunk.start - best.start) < 0)) best = chunk;
    }
    return best;
  }

  #newRegion(bytes: number): Chunk | null {
    const start = this.#takenBytes;
    if (bytes > this.#limitBytes - start) return null;
    const hadRoom = bytes <= this.#regionBytes;
    while (bytes > this.#regionBytes) this.#regionBytes *= 2;
    this.#takenBytes = Math.min(start + this.#regionBytes, this.#limitBytes);
    if (hadRoom) this.#regionBytes *= 2;
    return { start, bytes: this.#takenBytes - start, before: null, after: null };
  }
}
