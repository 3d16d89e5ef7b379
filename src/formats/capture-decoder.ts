import * as v from 'valibot';
import { CATEGORIES, noBytes } from '../core/categories.js';
import { InputError } from '../core/input-error.js';
import type { Reading } from '../core/reading.js';
import type { CaptureRecord, PhaseEnd, PointRecord } from '../core/records.js';
import type { Frame } from '../core/source-lines.js';
import { POINT_TYPES } from './capture-format.js';
import { frameSchema, recordSchema } from './capture-schema.js';

function checked<Schema extends v.GenericSchema>(schema: Schema, value: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  throw new InputError(`a record has a bad ${v.getDotPath(result.issues[0]) ?? 'shape'}`);
}

// Points are nearly all of a long capture, so they are checked by hand as they are decoded.
function finite(value: unknown): number {
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  throw new InputError('a step has something else where a number belongs');
}

function list(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  throw new InputError('a step has something else where a list belongs');
}

/** Reads the lines of one capture, after its header, back into records. */
export class CaptureDecoder {
  readonly #frames: Frame[] = [];
  readonly #gauges: string[] = [];
  readonly #phases: Record<'forward' | 'backward', PhaseEnd> = {
    forward: { tensorBytes: 0, reading: {} },
    backward: { tensorBytes: 0, reading: {} },
  };
  #point: Pick<PointRecord, 'timeMs' | 'peak' | 'reading'> = { timeMs: 0, peak: noBytes(), reading: {} };

  /** Returns null for a line that only defines something. Throws an InputError for a damaged one. */
  decode(line: string): CaptureRecord | null {
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch {
      throw new InputError('it is not JSON');
    }
    if (!Array.isArray(value)) {
      const record = checked(recordSchema, value);
      return record.type === 'stack'
        ? { ...record, frames: record.frames.map((number) => this.#frame(number)) }
        : record;
    }
    if (value[0] === 'f') {
      const [, file, lineNumber, functionName, owner] = checked(frameSchema, value);
      this.#frames.push({ file, line: lineNumber, functionName, owner });
    } else if (value[0] === 'g') {
      this.#gauges.push(...value.slice(1).map(String));
    } else {
      return this.#decodePoint(value);
    }
    return null;
  }

  #frame(number: number): Frame {
    const frame = this.#frames[number];
    if (!frame) throw new InputError(`frame ${number} was never defined`);
    return frame;
  }

  #decodePoint([kindNumber, ms, peakChanges, reading, forward, backward]: unknown[]): PointRecord {
    const kind = POINT_TYPES[finite(kindNumber)];
    if (!kind) throw new InputError('a step is of no known kind');
    const before = this.#point;
    const peak = { ...before.peak };
    const changes = list(peakChanges);
    CATEGORIES.forEach((category, at) => {
      peak[category] += finite(changes[at] ?? 0);
    });
    const point: PointRecord = {
      type: 'point',
      kind,
      timeMs: before.timeMs + finite(ms),
      peak,
      reading: this.#reading(list(reading), 0, before.reading),
      forward: this.#phase('forward', forward),
      backward: this.#phase('backward', backward),
    };
    this.#point = point;
    return point;
  }

  #phase(phase: 'forward' | 'backward', value: unknown): PhaseEnd | null {
    if (value === 0) return null;
    const items = list(value);
    const before = this.#phases[phase];
    const end = {
      tensorBytes: before.tensorBytes + finite(items[0]),
      reading: this.#reading(items, 1, before.reading),
    };
    this.#phases[phase] = end;
    return end;
  }

  #reading(items: unknown[], from: number, before: Reading): Reading {
    if (items.length === from) return before;
    const reading = { ...before };
    for (let at = from; at < items.length; at++) {
      const item = items[at];
      const gauge = this.#gauges[at - from];
      if (gauge === undefined) throw new InputError(`gauge ${at - from} was never defined`);
      if (item === null) delete reading[gauge];
      else if (typeof item === 'string') reading[gauge] = finite(Number(item));
      else if (item !== 0) reading[gauge] = finite(reading[gauge]) + finite(item);
    }
    return reading;
  }
}
