import { CATEGORIES, noBytes } from '../core/categories.js';
import type { Reading } from '../core/reading.js';
import type { CaptureRecord, PhaseEnd, PointRecord } from '../core/records.js';
import type { Frame } from '../core/source-lines.js';
import { type GaugeChange, POINT_TYPES } from './capture-format.js';

function withoutTrailingZeros<Item>(items: Item[]): Item[] {
  while (items.at(-1) === 0) items.pop();
  return items;
}

/** Spells records as the lines of one capture. */
export class CaptureEncoder {
  readonly #frames = new Map<Frame, number>();
  readonly #gauges = new Set<string>();
  readonly #phases: Record<'forward' | 'backward', PhaseEnd> = {
    forward: { tensorBytes: 0, reading: {} },
    backward: { tensorBytes: 0, reading: {} },
  };
  #point: Pick<PointRecord, 'timeMs' | 'peak' | 'reading'> = { timeMs: 0, peak: noBytes(), reading: {} };
  /** The lines that must come before the record that is being encoded. */
  #definitions = '';

  encode(record: CaptureRecord): string {
    let value: unknown = record;
    if (record.type === 'point') value = this.#pointItems(record);
    if (record.type === 'stack') value = { ...record, frames: record.frames.map((frame) => this.#frameNumber(frame)) };
    const lines = `${this.#definitions}${JSON.stringify(value)}\n`;
    this.#definitions = '';
    return lines;
  }

  #frameNumber(frame: Frame): number {
    let number = this.#frames.get(frame);
    if (number === undefined) {
      number = this.#frames.size;
      this.#frames.set(frame, number);
      this.#definitions += `${JSON.stringify(['f', frame.file, frame.line, frame.functionName, frame.owner])}\n`;
    }
    return number;
  }

  #pointItems(point: PointRecord): unknown[] {
    const before = this.#point;
    this.#point = point;
    return [
      POINT_TYPES.indexOf(point.kind),
      point.timeMs - before.timeMs,
      point.peak === before.peak
        ? []
        : withoutTrailingZeros(CATEGORIES.map((category) => point.peak[category] - before.peak[category])),
      this.#readingItems(point.reading, before.reading),
      this.#phaseItems('forward', point.forward),
      this.#phaseItems('backward', point.backward),
    ];
  }

  #phaseItems(phase: 'forward' | 'backward', end: PhaseEnd | null): GaugeChange[] | 0 {
    if (!end) return 0;
    const before = this.#phases[phase];
    this.#phases[phase] = end;
    return [end.tensorBytes - before.tensorBytes, ...this.#readingItems(end.reading, before.reading)];
  }

  #readingItems(reading: Reading, before: Reading): GaugeChange[] {
    if (reading === before) return [];
    for (const gauge in reading) {
      if (this.#gauges.has(gauge)) continue;
      this.#gauges.add(gauge);
      this.#definitions += `${JSON.stringify(['g', gauge])}\n`;
    }
    const items: GaugeChange[] = [];
    for (const gauge of this.#gauges) {
      const value = reading[gauge];
      const earlier = before[gauge];
      if (value === earlier) items.push(0);
      else if (value === undefined) items.push(null);
      else if (Number.isSafeInteger(value) && Number.isSafeInteger(earlier)) items.push(value - (earlier ?? 0));
      else items.push(String(value));
    }
    return withoutTrailingZeros(items);
  }
}
