// TensorBoard's event file: records that each hold an `Event` protocol buffer between two checksums.
// It is written by hand because TF.js's own writer would make tensors in the profiled process.

export interface ScalarEvent {
  /** Seconds since 1970. */
  wallTime: number;
  step: number;
  values: [tag: string, value: number][];
}

/** Each field's key: its number in event.proto or summary.proto, then three bits for its wire type. */
const EVENT = { wallTime: (1 << 3) | 1, step: 2 << 3, fileVersion: (3 << 3) | 2, summary: (5 << 3) | 2 };
const SUMMARY_VALUE = (1 << 3) | 2;
const VALUE = { tag: (1 << 3) | 2, simpleValue: (2 << 3) | 5 };
const FILE_VERSION = 'brain.Event:2';
/** The length, its checksum, and the checksum of the data. */
const [LENGTH_BYTES, CHECKSUM_BYTES] = [8, 4];
const CASTAGNOLI = 0x82f63b78;

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ CASTAGNOLI : crc >>> 1;
  return crc;
});

class RecordWriter {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  #at = 0;

  constructor(capacity: number) {
    this.#bytes = new Uint8Array(capacity);
    this.#view = new DataView(this.#bytes.buffer);
  }

  /** `writeRest` adds the fields of the event that follow its time. */
  event(wallTime: number, writeRest: () => void): void {
    const start = this.#at;
    const data = start + LENGTH_BYTES + CHECKSUM_BYTES;
    this.#at = data;
    this.varint(EVENT.wallTime);
    this.#view.setFloat64(this.#at, wallTime, true);
    this.#at += 8;
    writeRest();
    this.#view.setUint32(start, this.#at - data, true);
    this.#checksum(start, start + LENGTH_BYTES);
    this.#checksum(data, this.#at);
    this.#at += CHECKSUM_BYTES;
  }

  varint(value: number): void {
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.#bytes[this.#at++] = 128 + (rest % 128);
    this.#bytes[this.#at++] = rest;
  }

  lengthOf(key: number, length: number): void {
    this.varint(key);
    this.varint(length);
  }

  ascii(key: number, text: string): void {
    this.lengthOf(key, text.length);
    for (let at = 0; at < text.length; at++) this.#bytes[this.#at++] = text.charCodeAt(at);
  }

  float(key: number, value: number): void {
    this.varint(key);
    this.#view.setFloat32(this.#at, value, true);
    this.#at += 4;
  }

  written(): Uint8Array {
    return this.#bytes.subarray(0, this.#at);
  }

  /** Writes, at `to`, the CRC-32C of the bytes before it, masked as the format asks. */
  #checksum(from: number, to: number): void {
    const bytes = this.#bytes;
    let crc = -1;
    for (let at = from; at < to; at++) crc = (CRC_TABLE[(crc ^ (bytes[at] ?? 0)) & 255] ?? 0) ^ (crc >>> 8);
    this.#view.setUint32(to, ((~crc >>> 15) | (~crc << 17)) + 0xa282ead8, true);
  }
}

/** The record that opens a file. */
export function encodeFileHeader(wallTime: number): Uint8Array {
  const writer = new RecordWriter(64);
  writer.event(wallTime, () => writer.ascii(EVENT.fileVersion, FILE_VERSION));
  return writer.written();
}

/** Tags are short and ASCII, so the length of each takes one byte. */
export function encodeEvents(events: readonly ScalarEvent[]): Uint8Array {
  const valueBytes = (tag: string): number => 2 + tag.length + 5;
  const summaryBytes = ({ values }: ScalarEvent): number => values.reduce((sum, [tag]) => sum + 2 + valueBytes(tag), 0);
  const writer = new RecordWriter(events.reduce((sum, event) => sum + 48 + summaryBytes(event), 0));
  for (const event of events) {
    writer.event(event.wallTime, () => {
      writer.varint(EVENT.step);
      writer.varint(event.step);
      writer.lengthOf(EVENT.summary, summaryBytes(event));
      for (const [tag, value] of event.values) {
        writer.lengthOf(SUMMARY_VALUE, valueBytes(tag));
        writer.ascii(VALUE.tag, tag);
        writer.float(VALUE.simpleValue, value);
      }
    });
  }
  return writer.written();
}
