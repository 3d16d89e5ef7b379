import type { ReadingDepth } from '../../core/probe.js';
import { ALLOCATED_AT_PEAK, type Reading, totalAllocated } from '../../core/reading.js';
import type { PhaseEnd, PointRecord, StepKind } from '../../core/records.js';
import { MIB } from '../../core/units.js';
import { heldBytesOf, type OffDevice } from '../ledger/ledger.js';
import { Moment, Watermark } from '../ledger/past-state.js';
import type { Tracker } from '../tracker.js';
import { LineLog } from './line-log.js';
import { Census } from './live-set-writer.js';
import { AnatomyLog } from './op-log.js';
import { Highlights } from './pending-snapshots.js';

/** With the capture's own delay, this keeps what a killed run loses under a second. */
const WRITE_EVERY_MS = 400;
/** A step's anatomy is large. In a run that grows step by step it is written at this growth, and at the end. */
const ANATOMY_GROWTH = 1.05;
/** Past the expected peak, a step's allocated memory is read again at this growth. */
const STEP_PEAK_GROWTH = 1.05;
/** A run often dies just after a new peak, so one this far above the last that was written does not wait its turn. */
const URGENT_PEAK = { growth: 1.25, leastBytes: 4 * MIB };
const SHOWN_LABELS = ['initial', 'forward', 'backward', 'peak'];
const IN_THIS_STEP = { forward: 'forward, this step', backward: 'backward, this step' } as const;

/** What a point is made from. */
export interface PointFacts<Read> extends Pick<PointRecord, 'kind' | 'peak'> {
  reading: Read;
  atPeak: Read | null;
  forward: { tensorBytes: number; reading: Read } | null;
  backward: { tensorBytes: number; reading: Read } | null;
}

/** Decides what goes into the capture, and when. */
export class Recorder {
  steps = 0;
  /** The ops of the step under way. */
  anatomy = new AnatomyLog();
  /** A step's peak is known only once it has passed, so allocated memory is read where the last step had its own. */
  stepPeakExpected = Infinity;
  #readingAtPeak: Reading | null = null;
  /** A reading that stands from step to step stays one object, which saves comparing its gauges further on. */
  #joined: { atEnd: Reading; atPeak: Reading | null; reading: Reading } = { atEnd: {}, atPeak: null, reading: {} };
  readonly #tracker: Tracker;
  readonly #census: Census;
  readonly #highlights: Highlights;
  readonly #lines: LineLog;
  readonly #startMs: number;
  readonly #stepPeak = new Watermark();
  readonly #written = new WeakSet<Moment>();
  readonly #largest = { step: 0, bytes: -1, anatomy: new AnatomyLog(), writtenStep: 0, writtenBytes: -1 };
  readonly #highestPhase = { forward: -1, backward: -1 };
  #lastPoint = { ms: 0, clock: 0 };
  readonly #lastStep = { endMs: 0, tookMs: 0 };
  #urgentPeakBytes = URGENT_PEAK.leastBytes;
  #lastWriteMs = -Infinity;
  /** Until the first step, samples are also taken at doubling counts of births, so a short program has some. */
  #nextEarlySample = 8;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.#census = new Census(tracker.ledger, (record) => tracker.host.emit(record), tracker.origins);
    this.#highlights = new Highlights(tracker.ledger);
    this.#lines = new LineLog(tracker.origins.stacks.lines, (record) => tracker.host.emit(record));
    this.#startMs = tracker.host.now();
  }

  /** Called before each death, and before anything is written, while the tensors are still those of the peak. */
  notePeak(): void {
    const { ledger } = this.#tracker;
    if (!ledger.atPeak) return;
    ledger.atPeak = false;
    const peak = this.#moment('full', this.#tracker.steps.current);
    this.#highlights.set('peak', peak);
    this.#noteStepPeak(peak.reading);
  }

  /** Called before a death, where the tensors have reached `stepPeakExpected`. */
  readStepPeak(): void {
    this.#noteStepPeak(this.#read('cheap'));
  }

  /** Called as a backend starts. The first one gives the run its starting reading. */
  noteBackend(): void {
    if (this.#tracker.ledger.clock === 0) this.#sample();
  }

  beginFirstStep(): void {
    this.#nextEarlySample = Infinity;
    this.#sample();
    this.#highlights.set('initial', this.#moment('full', null));
    this.#stepPeak.bytes = 0;
    this.anatomy.clear();
    this.#writeHighlights();
  }

  /** Of several passes in one step, the largest stands for the step. */
  endPhase(phase: 'forward' | 'backward'): void {
    const { bytes } = this.#tracker.ledger;
    if (bytes < (this.#highlights.get(IN_THIS_STEP[phase])?.tensorBytes ?? 0)) return;
    const depth = bytes > this.#highestPhase[phase] ? 'full' : 'cheap';
    this.#highestPhase[phase] = Math.max(bytes, this.#highestPhase[phase]);
    this.#highlights.set(IN_THIS_STEP[phase], this.#moment(depth, this.steps + 1));
  }

  endStep(kind: StepKind): void {
    this.steps++;
    this.#foldWatermark();
    const forward = this.#highlights.take(IN_THIS_STEP.forward);
    const backward = this.#highlights.take(IN_THIS_STEP.backward);
    const largest = this.#largest;
    if (this.#stepPeak.bytes > largest.bytes) {
      if (forward) this.#highlights.set('forward', forward);
      if (backward) this.#highlights.set('backward', backward);
      [largest.anatomy, this.anatomy] = [this.anatomy, largest.anatomy];
      largest.step = this.steps;
      largest.bytes = this.#stepPeak.bytes;
    }
    this.anatomy.clear();
    const phaseEnd = (moment?: Moment): PhaseEnd | null =>
      moment ? { tensorBytes: moment.tensorBytes, reading: moment.reading } : null;
    this.#point(kind, this.#stepPeak, phaseEnd(forward), phaseEnd(backward));
    this.#timeStep();
    this.stepPeakExpected = this.#stepPeak.bytes;
    this.#stepPeak.bytes = 0;
  }

  /** Ends a step that went as the last one did, while the ledger stood still and its clock moved by `ticks`. */
  repeatStep(ticks: number, point: PointFacts<Reading>): void {
    const ms = this.#elapsedMs();
    this.steps++;
    this.#lastPoint.ms = ms;
    this.#lastPoint.clock += ticks;
    this.#timeStep();
    const isWriteDue = ms - this.#lastWriteMs >= WRITE_EVERY_MS;
    if (isWriteDue) {
      this.#lastWriteMs = ms;
      this.#lines.write();
    }
    this.#tracker.host.probe.limitResident?.(ms, this.#tracker.ledger, this.steps);
    this.#tracker.leaks.beforeRepeatedPoint(isWriteDue);
    this.#emitPoint(point, ms);
  }

  readProbe(depth: ReadingDepth, tensorBytes: number, offDevice: OffDevice[]): Reading {
    const reading = this.#tracker.host.probe.read(depth, heldBytesOf(tensorBytes, offDevice));
    for (const { gauge, bytes } of offDevice) reading[gauge] = bytes;
    return reading;
  }

  /** Called between ops, since timers starve in a training loop. */
  tick(outsideEveryScope: boolean): void {
    const { ledger, repeats } = this.#tracker;
    if (repeats.replay) return;
    // A sample between scopes holds no temporaries, so it is worth waiting a while for one.
    if (ledger.clock >= this.#nextEarlySample * (outsideEveryScope ? 1 : 1.5)) {
      this.#nextEarlySample = 2 * ledger.clock;
      this.#sample();
      return;
    }
    const ms = this.#elapsedMs();
    this.#tracker.host.probe.limitResident?.(ms, ledger, this.steps);
    if (ms - this.#lastPoint.ms >= WRITE_EVERY_MS && !this.#isRepeatingLastStep(ms)) this.#sample();
    if (ledger.peakBytes >= this.#urgentPeakBytes) this.#writePeakAtOnce();
  }

  /** Writes all that is known so far. */
  catchUp(): void {
    if (this.#tracker.ledger.clock !== this.#lastPoint.clock) this.#sample();
    this.#writeHighlights();
  }

  /** Writes the tensors that are alive now as a snapshot. */
  snapshot(label: string): void {
    this.#census.update();
    const reading = this.#read('exact');
    this.#tracker.host.emit({ type: 'snapshot', label, step: this.#tracker.steps.current, offset: [], reading });
  }

  finish(): void {
    if (this.steps === 0) {
      for (const phase of ['forward', 'backward'] as const) {
        const moment = this.#highlights.take(IN_THIS_STEP[phase]);
        if (moment) this.#highlights.set(phase, moment);
      }
    }
    this.catchUp();
    this.#writeAnatomy();
    this.snapshot('exit');
  }

  /** A slow step that goes as the last one did has nothing to add to the capture before its end. */
  #isRepeatingLastStep(ms: number): boolean {
    const { ledger, steps } = this.#tracker;
    const isOnTime = steps.current !== null && ms - this.#lastStep.endMs < 2 * this.#lastStep.tookMs;
    return isOnTime && !ledger.atPeak && !this.#highlights.get('peak');
  }

  #writePeakAtOnce(): void {
    this.#tracker.repeats.interrupt();
    this.#writeHighlights();
  }

  #timeStep(): void {
    this.#lastStep.tookMs = this.#lastPoint.ms - this.#lastStep.endMs;
    this.#lastStep.endMs = this.#lastPoint.ms;
  }

  #noteStepPeak(reading: Reading): void {
    this.stepPeakExpected = this.#tracker.ledger.bytes * STEP_PEAK_GROWTH + 1;
    this.#readingAtPeak = reading;
  }

  #elapsedMs(): number {
    return this.#tracker.host.now() - this.#startMs;
  }

  #read(depth: ReadingDepth): Reading {
    const { ledger, repeats } = this.#tracker;
    if (repeats.replay) return repeats.replay.recall();
    const reading = this.readProbe(depth, ledger.bytes, ledger.offDevice);
    if (depth === 'cheap') repeats.rehearsal?.noteReading(reading);
    else repeats.interrupt();
    return reading;
  }

  #moment(depth: ReadingDepth, step: number | null): Moment {
    const { clock, bytes } = this.#tracker.ledger;
    return new Moment(clock, bytes, this.#read(depth), step);
  }

  #foldWatermark(): void {
    const { watermark } = this.#tracker.ledger;
    if (watermark.bytes >= this.#stepPeak.bytes) this.#stepPeak.set(watermark.bytes, watermark.categories);
  }

  #sample(): void {
    this.#tracker.repeats.interrupt();
    this.#foldWatermark();
    this.#point('sample', this.#tracker.ledger.watermark, null, null);
  }

  #point(kind: PointRecord['kind'], highest: Watermark, forward: PhaseEnd | null, backward: PhaseEnd | null): void {
    const { ledger, leaks, repeats } = this.#tracker;
    const ms = this.#elapsedMs();
    const isEarlyStep = kind !== 'sample' && this.steps <= 2;
    const reading = this.#read(isEarlyStep ? 'full' : 'cheap');
    const point = { kind, peak: { ...highest.categories }, reading, atPeak: this.#readingAtPeak, forward, backward };
    this.#readingAtPeak = null;
    ledger.watermark.set(ledger.bytes, ledger.categories);
    this.#lastPoint = { ms, clock: ledger.clock };
    const mayRepeat = repeats.rehearsal?.mayBeSteady() ?? false;
    if (mayRepeat) repeats.rehearsal?.inferSurvivors();
    this.#census.update();
    // No moment may be waiting when the ledger stops for steps that repeat.
    const mustWrite = isEarlyStep || (mayRepeat && ledger.moments.length > 0);
    if (mustWrite || ms - this.#lastWriteMs >= WRITE_EVERY_MS) this.#writeHighlights();
    leaks.beforePoint(kind);
    if (repeats.rehearsal) repeats.rehearsal.point = point;
    this.#emitPoint(point, ms);
  }

  #emitPoint({ kind, peak, reading: atEnd, atPeak, forward, backward }: PointFacts<Reading>, ms: number): void {
    if (atEnd !== this.#joined.atEnd || atPeak !== this.#joined.atPeak) {
      const allocated = atPeak && totalAllocated(atPeak);
      this.#joined = {
        atEnd,
        atPeak,
        reading: allocated === null ? atEnd : { ...atEnd, [ALLOCATED_AT_PEAK]: allocated },
      };
    }
    const { reading } = this.#joined;
    this.#tracker.host.emit({ type: 'point', kind, timeMs: Math.round(ms), peak, reading, forward, backward });
  }

  #writeHighlights(): void {
    const { host, steps } = this.#tracker;
    this.#lastWriteMs = this.#elapsedMs();
    this.#urgentPeakBytes = Math.max(URGENT_PEAK.leastBytes, this.#tracker.ledger.peakBytes * URGENT_PEAK.growth);
    this.notePeak();
    this.#census.update();
    for (const label of SHOWN_LABELS) {
      const moment = this.#highlights.get(label);
      if (!moment) continue;
      // Names are learnt until a step ends, so a moment from the open step is written again after it.
      const isSettled = steps.current === null || (moment.step ?? 1) <= this.steps;
      if (isSettled) this.#highlights.take(label);
      else if (this.#written.has(moment)) continue;
      this.#written.add(moment);
      const { step, reading } = moment;
      host.emit({ type: 'snapshot', label, step, offset: this.#census.offsetTo(moment), reading });
    }
    if (this.#largest.bytes > this.#largest.writtenBytes * ANATOMY_GROWTH) this.#writeAnatomy();
    this.#lines.write();
  }

  #writeAnatomy(): void {
    const largest = this.#largest;
    if (largest.step === largest.writtenStep) return;
    largest.writtenStep = largest.step;
    largest.writtenBytes = largest.bytes;
    this.#tracker.host.emit({ type: 'anatomy', step: largest.step, ops: largest.anatomy.copy() });
  }
}
