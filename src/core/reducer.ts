import { InputError } from './input-error.js';
import { KeptSnapshots, type StoredSnapshot } from './kept-snapshots.js';
import { LeakAnalysis } from './leaks/analysis.js';
import { addCounts, type KindCounts, LiveSet } from './live-set.js';
import { OomAnalysis } from './oom/analysis.js';
import type { Analysis, MeasuredProfile, Profile } from './profile.js';
import type { DeviceInfo, Reading } from './reading.js';
import type {
  Anatomy,
  CaptureRecord,
  LineTotals,
  PointRecord,
  RunEnd,
  RunInfo,
  SaverTotals,
  SnapshotRecord,
} from './records.js';
import { deviceSnapshots } from './rows.js';
import { SavingsAnalysis } from './savings/analysis.js';
import type { Snapshot } from './snapshot.js';
import { maxAllocatedOf, Timeline } from './timeline.js';

const TIMELINE_POINTS = 2048;

/** Turns a capture's records into a profile, live or in replay. Its memory does not grow with the steps. */
export class ProfileReducer {
  readonly #live = new LiveSet();
  readonly #kept: KeptSnapshots;
  readonly #timeline = new Timeline(TIMELINE_POINTS);
  readonly #leaks = new LeakAnalysis();
  readonly #outOfMemory = new OomAnalysis();
  readonly #savings = new SavingsAnalysis();
  readonly #analyses: Analysis[] = [this.#savings, this.#leaks, this.#outOfMemory];
  readonly #devices = new Map<string, DeviceInfo>();
  readonly #lines = new Map<string, LineTotals>();
  readonly #warnings = new Set<string>();
  readonly #highest: Record<string, number> = Object.create(null);
  readonly #latest: Record<string, number> = Object.create(null);
  readonly #sinceLastStep: KindCounts = new Map();
  #sinceLastPoint: KindCounts = new Map();
  #lastStepReading: Reading | null = null;
  #run: RunInfo | null = null;
  #end: RunEnd | null = null;
  #anatomy: Anatomy | null = null;
  #saver: SaverTotals | null = null;
  #steps = 0;
  #samples = 0;
  /** The points that were left out since the last one. */
  #skipped = 0;
  #thinnedAfter: number | null = null;

  /** `wanted` names snapshots to rebuild on the way, such as `step:7`. */
  constructor(wanted: readonly string[] = []) {
    this.#kept = new KeptSnapshots(wanted);
  }

  add(record: CaptureRecord): void {
    switch (record.type) {
      case 'run':
        this.#run = record;
        break;
      case 'device': {
        const { type: _type, ...info } = record;
        this.#devices.set(record.device, info);
        break;
      }
      case 'kind':
        if (!this.#devices.has(record.device)) throw new InputError(`device ${record.device} was never defined`);
        this.#live.define(record);
        break;
      case 'stack':
      case 'forget':
        this.#live.define(record);
        break;
      case 'changes':
        this.#addChanges(this.#live.resolve(record.changes));
        break;
      case 'point':
        this.#addPoint(record);
        break;
      case 'skip':
        this.#skip(record.steps, record.samples);
        break;
      case 'snapshot':
        this.#addSnapshot(record);
        break;
      case 'anatomy':
        this.#anatomy = { step: record.step, ops: record.ops };
        break;
      case 'lines':
        for (const totals of record.lines) this.#lines.set(`${totals.line}:${totals.file}`, totals);
        break;
      case 'saver': {
        const { type: _type, ...totals } = record;
        this.#saver = totals;
        break;
      }
      case 'warning':
        this.#warnings.add(record.message);
        break;
      case 'end':
        this.#end = { exitCode: record.exitCode, signal: record.signal, error: record.error };
        break;
    }
    for (const analysis of this.#analyses) analysis.observe(record, this.#live);
  }

  profile(): Profile {
    if (!this.#run) throw new InputError('the capture does not say which run it is of');
    const devices = [...this.#devices.values()];
    const expand = ({ label, step, offset, reading }: StoredSnapshot): Snapshot => ({
      label,
      step,
      devices: deviceSnapshots(addCounts(new Map(this.#live.counts), offset), reading, devices),
    });
    const measured: MeasuredProfile = {
      source: 'capture',
      steps: this.#steps,
      snapshots: this.#kept.list(this.#lastStep()).map(expand),
      requested: this.#kept.requested.map(expand),
      warnings: [...this.#warnings, ...this.#kept.warnings],
      recording: {
        run: this.#run,
        end: this.#end,
        devices,
        timeline: this.#timeline.points(),
        thinnedAfter: this.#thinnedAfter,
        anatomy: this.#anatomy,
        saver: this.#saver,
        lines: [...this.#lines.values()],
        highest: { ...this.#highest },
        latest: { ...this.#latest },
      },
    };
    const leaks = this.#leaks.result(measured);
    const outOfMemory = this.#outOfMemory.result(measured, leaks);
    return { ...measured, leaks, outOfMemory, savings: this.#savings.result(measured, leaks, outOfMemory) };
  }

  #lastStep(): StoredSnapshot | null {
    if (!this.#lastStepReading) return null;
    const offset = addCounts(new Map(), this.#sinceLastStep, -1);
    return { label: 'last', step: this.#steps, offset, reading: this.#lastStepReading };
  }

  #addChanges(changes: KindCounts): void {
    this.#live.apply(changes);
    this.#kept.follow(changes);
    addCounts(this.#sinceLastStep, changes);
    addCounts(this.#sinceLastPoint, changes);
  }

  #noteReading(reading: Reading): void {
    for (const gauge in reading) {
      const value = reading[gauge] ?? 0;
      this.#latest[gauge] = value;
      if (value > (this.#highest[gauge] ?? -Infinity)) this.#highest[gauge] = value;
    }
  }

  #skip(steps: number, samples: number): void {
    this.#thinnedAfter ??= this.#steps;
    this.#steps += steps;
    this.#samples += samples;
    this.#skipped += steps + samples;
  }

  #addPoint(record: PointRecord): void {
    const { kind, timeMs, peak, reading, forward, backward } = record;
    const isStep = kind !== 'sample';
    if (isStep) {
      this.#steps++;
      this.#lastStepReading = reading;
      if (this.#sinceLastStep.size > 0) this.#sinceLastStep.clear();
    } else {
      this.#samples++;
    }
    if (forward) this.#noteReading(forward.reading);
    if (backward) this.#noteReading(backward.reading);
    this.#noteReading(reading);
    this.#timeline.add({
      kind,
      timeMs,
      peak,
      reading,
      forward,
      backward,
      step: this.#steps,
      rest: { ...this.#live.categories },
      tensorCount: this.#live.tensorCount,
      changes: this.#sinceLastPoint,
      covers: 1 + this.#skipped,
      maxAllocatedBytes: maxAllocatedOf(record),
    });
    this.#sinceLastPoint = new Map();
    this.#skipped = 0;
    if (!this.#kept.wantsAny && this.#steps > 0) return;

    const label = isStep ? `step:${this.#steps}` : `sample:${this.#samples}`;
    const step = isStep ? this.#steps : null;
    const snapshot = { label, step, offset: new Map(), reading };
    this.#kept.offer(snapshot);
    if (this.#steps === 0) this.#kept.offerSample(this.#samples, snapshot);
  }

  #addSnapshot({ label, step, offset, reading }: SnapshotRecord): void {
    this.#noteReading(reading);
    this.#kept.put({ label, step, offset: this.#live.resolve(offset), reading });
  }
}
