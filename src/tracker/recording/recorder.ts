import type { ReadingDepth } from '../../core/probe.js';
import { ALLOCATED_AT_PEAK, type Reading, totalAllocated } from '../../core/reading.js';
import type { PhaseEnd, PointRecord, StepType } from '../../core/records.js';
import { MIB } from '../../core/units.js';
import type { Listener, Listeners } from '../activity/listener.js';
import type { ActivityState } from '../activity/state.js';
import type { FastPath, PointFacts } from '../fast-path.js';
import type { TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import { PastState, Watermark } from '../ledger/past-state.js';
import type { Origins } from '../stacks/origins.js';
import { LargestStep } from './largest-step.js';
import { LineLog } from './line-log.js';
import { LiveSetWriter } from './live-set-writer.js';
import { PendingSnapshots } from './pending-snapshots.js';
import { ledgerReader, type Read } from './readings.js';

interface Parts {
  host: TrackerHost;
  fastPath: FastPath;
  origins: Origins;
  ledger: Ledger;
  state: ActivityState;
  listeners: Listeners;
}

/** With the capture's own delay, this keeps what a killed run loses under a second. */
const WRITE_EVERY_MS = 400;
/** A run often dies just after a new peak, so one this far above the last that was written does not wait its turn. */
const URGENT_PEAK = { growth: 1.25, leastBytes: 4 * MIB };
/** Past the expected peak, a step's allocated memory is read again at this growth. */
const STEP_PEAK_GROWTH = 1.05;
const IN_THIS_STEP = { forward: 'forward, this step', backward: 'backward, this step' } as const;

function phaseEndOf(past: PastState | undefined): PhaseEnd | null {
  return past ? { tensorBytes: past.tensorBytes, reading: past.reading } : null;
}

/** Decides what goes into the capture, and when. */
export class Recorder implements Listener {
  /** A step's peak is known only once it has passed, so allocated memory is read where the last step had its own. */
  stepPeakExpected = Infinity;
  readonly #parts: Parts;
  readonly #read: Read;
  readonly #liveSet: LiveSetWriter;
  readonly #pending: PendingSnapshots;
  readonly #largest: LargestStep;
  readonly #lines: LineLog;
  readonly #startMs: number;
  readonly #stepPeak = new Watermark();
  readonly #highestPhase = { forward: -1, backward: -1 };
  readonly #lastStep = { endMs: 0, tookMs: 0 };
  #readingAtPeak: Reading | null = null;
  /** A reading that stands from step to step stays one object, which saves comparing its gauges further on. */
  #joined: { atEnd: Reading; atPeak: Reading | null; reading: Reading } = { atEnd: {}, atPeak: null, reading: {} };
  #lastPoint = { ms: 0, clock: 0 };
  #lastWriteMs = -Infinity;
  #urgentPeakBytes = URGENT_PEAK.leastBytes;
  /** Until the first step, samples are also taken at doubling counts of births, so a short program has some. */
  #nextEarlySample = 8;

  constructor(parts: Parts) {
    const { host, ledger, origins, fastPath } = parts;
    const emit = host.emit.bind(host);
    this.#parts = parts;
    this.#read = ledgerReader(host.probe, ledger, fastPath);
    this.#liveSet = new LiveSetWriter(ledger, emit, origins);
    this.#pending = new PendingSnapshots(ledger, this.#liveSet, emit);
    this.#largest = new LargestStep(emit);
    this.#lines = new LineLog(origins.stacks.lines, emit);
    this.#startMs = host.now();
  }

  /** The first backend gives the run its starting reading. */
  backendStarted(): void {
    if (this.#parts.ledger.clock === 0) this.#sample();
  }

  beforeDeath(): void {
    const { ledger } = this.#parts;
    if (ledger.atPeak) this.#notePeak();
    else if (ledger.bytes >= this.stepPeakExpected) this.#noteStepPeak(this.#read('cheap'));
  }

  opEnded(op: string, _stack: unknown, peakBytes: number): void {
    const { state, ledger } = this.#parts;
    // The ops of a saved step are logged as their kernels run.
    if (state.isRunningDeferred ? !state.deferredMaker : state.areKernelsWaiting) return;
    this.#largest.current.add(op, state.place.layer, state.phase, ledger.bytes, peakBytes);
  }

  layerEnded(layer: string | null): void {
    this.#largest.current.endLayer(layer, this.#parts.ledger.bytes);
  }

  betweenOps(isOutsideEveryScope: boolean): void {
    const { host, ledger, state, fastPath } = this.#parts;
    if (fastPath.isReplaying) return;
    const ms = this.#elapsedMs();
    host.probe.limitResident?.(ms, ledger, state.steps);
    // A sample between scopes holds no temporaries, so it is worth waiting a while for one.
    if (ledger.clock >= this.#nextEarlySample * (isOutsideEveryScope ? 1 : 1.5)) {
      this.#nextEarlySample = 2 * ledger.clock;
      this.#sample();
    } else if (ms - this.#lastPoint.ms >= WRITE_EVERY_MS && !this.#isGoingAsLastStep(ms)) {
      this.#sample();
    }
    if (ledger.peakBytes < this.#urgentPeakBytes) return;
    fastPath.catchUp();
    this.#writePending();
  }

  atStepEdge(): void {
    this.#notePeak();
  }

  firstStepBegan(): void {
    this.#nextEarlySample = Infinity;
    this.#sample();
    this.#pending.set('initial', this.#present('full', null));
    this.#stepPeak.bytes = 0;
    this.#largest.current.clear();
    this.#writePending();
  }

  /** Of several passes in one step, the largest stands for the step. */
  phaseEnded(phase: 'forward' | 'backward'): void {
    const { ledger, state } = this.#parts;
    if (ledger.bytes < (this.#pending.get(IN_THIS_STEP[phase])?.tensorBytes ?? 0)) return;
    const depth = ledger.bytes > this.#highestPhase[phase] ? 'full' : 'cheap';
    this.#highestPhase[phase] = Math.max(ledger.bytes, this.#highestPhase[phase]);
    this.#pending.set(IN_THIS_STEP[phase], this.#present(depth, state.steps + 1));
  }

  stepEnded(kind: StepType): void {
    this.#foldWatermark();
    const forward = this.#pending.take(IN_THIS_STEP.forward);
    const backward = this.#pending.take(IN_THIS_STEP.backward);
    if (this.#largest.endStep(this.#parts.state.steps, this.#stepPeak.bytes)) {
      if (forward) this.#pending.set('forward', forward);
      if (backward) this.#pending.set('backward', backward);
    }
    this.#point(kind, this.#stepPeak, phaseEndOf(forward), phaseEndOf(backward));
    this.#timeStep();
    this.stepPeakExpected = this.#stepPeak.bytes;
    this.#stepPeak.bytes = 0;
  }

  /** Writes a step of the fast path, in which the ledger stood still and its clock moved by `ticks`. */
  repeatStep(ticks: number, point: PointFacts<Reading>): void {
    const { host, ledger, state, listeners } = this.#parts;
    const ms = this.#elapsedMs();
    this.#lastPoint.ms = ms;
    this.#lastPoint.clock += ticks;
    this.#timeStep();
    const isWriteDue = ms - this.#lastWriteMs >= WRITE_EVERY_MS;
    if (isWriteDue) {
      this.#lastWriteMs = ms;
      this.#lines.write();
    }
    host.probe.limitResident?.(ms, ledger, state.steps);
    listeners.stepRepeated(isWriteDue);
    this.#emitPoint(point, ms);
  }

  /** Writes all that is known so far. */
  flush(): void {
    if (this.#parts.ledger.clock !== this.#lastPoint.clock) this.#sample();
    this.#writePending();
  }

  /** Writes the tensors that are alive now as a snapshot. */
  snapshot(label: string): void {
    const { host, state } = this.#parts;
    this.#liveSet.update();
    host.emit({ type: 'snapshot', label, step: state.currentStep, offset: [], reading: this.#read('exact') });
  }

  finish(): void {
    if (this.#parts.state.steps === 0) {
      for (const phase of ['forward', 'backward'] as const) {
        const past = this.#pending.take(IN_THIS_STEP[phase]);
        if (past) this.#pending.set(phase, past);
      }
    }
    this.flush();
    this.#largest.write();
    this.snapshot('exit');
  }

  /** Called while the tensors are still those of a new peak, if there is one. */
  #notePeak(): void {
    const { ledger, state } = this.#parts;
    if (!ledger.atPeak) return;
    ledger.atPeak = false;
    const peak = this.#present('full', state.currentStep);
    this.#pending.set('peak', peak);
    this.#noteStepPeak(peak.reading);
  }

  #noteStepPeak(reading: Reading): void {
    this.stepPeakExpected = this.#parts.ledger.bytes * STEP_PEAK_GROWTH + 1;
    this.#readingAtPeak = reading;
  }

  /** A slow step that goes as the last one did has nothing to add to the capture before its end. */
  #isGoingAsLastStep(ms: number): boolean {
    const { ledger, state } = this.#parts;
    const isOnTime = state.isInStep && ms - this.#lastStep.endMs < 2 * this.#lastStep.tookMs;
    return isOnTime && !ledger.atPeak && !this.#pending.get('peak');
  }

  #timeStep(): void {
    this.#lastStep.tookMs = this.#lastPoint.ms - this.#lastStep.endMs;
    this.#lastStep.endMs = this.#lastPoint.ms;
  }

  #elapsedMs(): number {
    return this.#parts.host.now() - this.#startMs;
  }

  #present(depth: ReadingDepth, step: number | null): PastState {
    const { clock, bytes } = this.#parts.ledger;
    return new PastState(clock, bytes, this.#read(depth), step);
  }

  #foldWatermark(): void {
    const { watermark } = this.#parts.ledger;
    if (watermark.bytes >= this.#stepPeak.bytes) this.#stepPeak.set(watermark.bytes, watermark.categories);
  }

  #sample(): void {
    this.#parts.fastPath.catchUp();
    this.#foldWatermark();
    this.#point('sample', this.#parts.ledger.watermark, null, null);
  }

  #point(kind: PointRecord['kind'], highest: Watermark, forward: PhaseEnd | null, backward: PhaseEnd | null): void {
    const { ledger, state, listeners, fastPath } = this.#parts;
    const ms = this.#elapsedMs();
    const isEarlyStep = kind !== 'sample' && state.steps <= 2;
    const reading = this.#read(isEarlyStep ? 'full' : 'cheap');
    const point = { kind, peak: { ...highest.categories }, reading, atPeak: this.#readingAtPeak, forward, backward };
    this.#readingAtPeak = null;
    ledger.watermark.set(ledger.bytes, ledger.categories);
    this.#lastPoint = { ms, clock: ledger.clock };
    const mayRepeat = fastPath.beforePoint();
    this.#liveSet.update();
    // No snapshot may be left waiting when the ledger stops for steps that repeat.
    const mustWrite = isEarlyStep || (mayRepeat && ledger.pastStates.length > 0);
    if (mustWrite || ms - this.#lastWriteMs >= WRITE_EVERY_MS) this.#writePending();
    listeners.beforePoint(kind);
    fastPath.afterPoint(point);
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
    this.#parts.host.emit({ type: 'point', kind, timeMs: Math.round(ms), peak, reading, forward, backward });
  }

  #writePending(): void {
    const { ledger, state } = this.#parts;
    this.#lastWriteMs = this.#elapsedMs();
    this.#urgentPeakBytes = Math.max(URGENT_PEAK.leastBytes, ledger.peakBytes * URGENT_PEAK.growth);
    this.#notePeak();
    this.#pending.write(state);
    this.#largest.writeIfGrown();
    this.#lines.write();
  }
}
