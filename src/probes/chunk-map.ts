// Reads TensorFlow's `MemoryDump` message, which lists every chunk of a BFC pool. There may be a million, so they are
// summed as they are read, with no object made for any.

export interface ChunkMap {
  /** All that the allocator has taken from the device. */
  poolBytes: number;
  /** The chunks in use, and what was asked for when they were handed out. */
  inUseBytes: number;
  requestedBytes: number;
  largestFreeBytes: number;
}

// Protocol buffers spell a field as its number times 8, plus its wire type.
const CHUNK = 3 * 8 + 2;
const SIZE = 2 * 8;
const REQUESTED_SIZE = 3 * 8;
const IN_USE = 8 * 8;
const LENGTH_DELIMITED = 2;

export function parseChunkMap(message: Uint8Array): ChunkMap {
  const map: ChunkMap = { poolBytes: 0, inUseBytes: 0, requestedBytes: 0, largestFreeBytes: 0 };
  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = message[at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  // Every field of the dump is a string or a message, and every field of a chunk a string or a varint.
  while (at < message.length) {
    const field = varint();
    const end = varint() + at;
    let size = 0;
    let requested = 0;
    let isInUse = false;
    while (field === CHUNK && at < end) {
      const part = varint();
      const value = varint();
      if (part === SIZE) size = value;
      else if (part === REQUESTED_SIZE) requested = value;
      else if (part === IN_USE) isInUse = value === 1;
      else if (part % 8 === LENGTH_DELIMITED) at += value;
    }
    at = end;
    map.poolBytes += size;
    if (isInUse) {
      map.inUseBytes += size;
      map.requestedBytes += requested;
    } else if (size > map.largestFreeBytes) {
      map.largestFreeBytes = size;
    }
  }
  return map;
}
