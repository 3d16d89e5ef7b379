import util from 'node:util';
import { messageOf } from '../core/input-error.js';
import type { CaptureRecord, RunEnd } from '../core/records.js';
import { isReservedLabel } from '../core/snapshot-shelf.js';
import { attempt } from '../probes/attempt.js';
import { createProbe } from '../probes/probe.js';
import { isSupportedEngine, whenEngineLoads } from '../tracker/engine-watch.js';
import { type Engine, isTensor } from '../tracker/tfjs-types.js';
import { Tracker } from '../tracker/tracker.js';
import { type ActiveSession, activeSession, bundles, type RunResult, setActiveSession } from './active-session.js';
import { nodeHost } from './node-host.js';
import { captureFolders, newRun, sayNothingRecorded } from './run-folder.js';
import { loadReporting, RunOutput } from './run-output.js';
import { say, writeStderr } from './say.js';
import { type RunSettings, SETTINGS_VARIABLE } from './settings.js';

const IDLE_CHECK_MS = 250;
const UNSUPPORTED = 'This version of TF.js cannot be profiled: it takes 3.0 or later. The program runs unprofiled.';
const NODE_TOO_NEW =
  `tfjs-node calls util.isNullOrUndefined, which Node ${process.versions.node} no longer has, so its ops will fail. ` +
  'Use Node 20 or 22.';

/** The profiling of one process or worker, from its start to its summary. */
class Session implements ActiveSession {
  readonly #settings: RunSettings;
  /** This process began the run, so it is the one to say when nothing came of it. */
  readonly #isFirst: boolean;
  readonly #onTracker: ((tracker: Tracker) => void) | undefined;
  readonly #stopWaiting: () => void;
  #tracker: Tracker | null = null;
  #output: RunOutput | null = null;
  #timer: NodeJS.Timeout | undefined;
  #uncaught: string | null = null;
  #hasFailed = false;

  constructor(settings: RunSettings, isFirst: boolean, onTracker?: (tracker: Tracker) => void) {
    this.#onTracker = onTracker;
    this.#settings = settings;
    this.#isFirst = isFirst;
    process.on('exit', this.#onExit);
    process.on('uncaughtExceptionMonitor', this.#onUncaught);
    this.#stopWaiting = whenEngineLoads((engine) => this.#guard(() => this.#attach(engine)));
  }

  markStep(): void {
    this.#tracker?.markStep();
  }

  snapshot(label: string): void {
    this.#withTracker((tracker) => {
      tracker.steps.end();
      tracker.recorder.snapshot(isReservedLabel(label) ? `named:${label}` : label);
    });
  }

  nameTensor(tensor: object, name: string): void {
    this.#withTracker((tracker) => isTensor(tensor) && tracker.labels.set(tensor, { name }));
  }

  pause(): () => void {
    const patches = this.#tracker?.patches;
    // The guard brings the ledger up to date, and says whether the tracker is still on.
    if (!patches?.guard(() => true)) return () => {};
    patches.active = false;
    return () => {
      patches.active = true;
    };
  }

  stop(): RunResult | null {
    return this.#end({ exitCode: null, signal: null, error: null });
  }

  readonly #onExit = (code: number): void => {
    const exitCode = Number(process.exitCode ?? code);
    const result = this.#end({ exitCode, signal: null, error: exitCode === 0 ? null : this.#uncaught });
    if (result) attempt(() => bundles().keepBytecode());
  };

  readonly #onUncaught = (error: unknown): void => {
    this.#withTracker((tracker) => {
      this.#uncaught = messageOf(error);
      tracker.failures.uncaught(error);
    });
  };

  #withTracker(work: (tracker: Tracker) => unknown): void {
    const tracker = this.#tracker;
    tracker?.patches.guard(() => work(tracker));
  }

  #guard<Result>(work: () => Result): Result | null {
    try {
      return work();
    } catch (error) {
      this.#tracker?.patches.undo();
      this.#fail(error);
      return null;
    }
  }

  #fail(error: unknown): void {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    clearInterval(this.#timer);
    const isOfDisk = error instanceof Error && 'syscall' in error;
    const cause = isOfDisk ? `cannot write to ${this.#settings.outputDir}` : 'a fault in the profiler';
    say(`recording has stopped, and the program goes on: ${cause} (${messageOf(error)})`);
  }

  #attach(engine: Engine): void {
    if (!isSupportedEngine(engine)) {
      say(UNSUPPORTED);
      // The capture tells `tfjs-memlab run` that the user has had their message.
      this.#record({ type: 'warning', message: UNSUPPORTED });
      this.#record({ type: 'end', exitCode: null, signal: null, error: null });
      this.#output?.finish();
      this.#hasFailed = true;
      return;
    }
    const { thorough, planned } = this.#settings;
    const emit = (record: CaptureRecord): void => this.#record(record);
    const probe = createProbe({ planned, warn: (message) => emit({ type: 'warning', message }) });
    const onFault = (error: unknown): void => this.#fail(error);
    // A thorough run reads every stack, and a dry run watches the ledger itself.
    const followsRepeats = !thorough && !planned;
    const tracker = new Tracker(engine, nodeHost({ emit, probe, thorough, followsRepeats, onFault }));
    this.#tracker = tracker;
    this.#onTracker?.(tracker);
    const whenIdle = (): void => {
      const isRepeating = tracker.idle();
      if (!isRepeating && !this.#hasFailed) this.#guard(() => this.#output?.catchUp());
    };
    this.#timer = setInterval(whenIdle, IDLE_CHECK_MS).unref();
  }

  #record(record: CaptureRecord): void {
    // A process that loads TF.js and makes no tensor leaves no files.
    if (!this.#output && record.type !== 'device' && record.type !== 'warning') return;
    if (record.type === 'device' && record.backend === 'tensorflow' && !('isNullOrUndefined' in util))
      say(NODE_TOO_NEW);
    this.#output ??= new RunOutput(this.#settings);
    this.#output.add(record);
  }

  #end(end: RunEnd): RunResult | null {
    process.off('exit', this.#onExit);
    process.off('uncaughtExceptionMonitor', this.#onUncaught);
    clearInterval(this.#timer);
    this.#stopWaiting();
    setActiveSession(null);
    if (this.#isFirst) delete process.env[SETTINGS_VARIABLE];
    this.#tracker?.stop();
    if (this.#hasFailed) return null;
    return this.#guard(() => {
      if (!this.#output) {
        if (this.#isFirst && captureFolders(this.#settings).length === 0) sayNothingRecorded(this.#settings);
        return null;
      }
      this.#output.add({ type: 'end', ...end });
      const { profile, reportPath } = this.#output.finish();
      if (this.#settings.printsSummary) writeStderr(loadReporting().renderExitSummary(profile, reportPath));
      return { reportPath, steps: profile.steps, peakBytes: this.#tracker?.ledger.peakBytes ?? 0 };
    });
  }
}

/** Profiles this process as part of a run that another began. */
export function joinRun(settings: RunSettings, onTracker?: (tracker: Tracker) => void): void {
  if (!activeSession()) setActiveSession(new Session(settings, false, onTracker));
}

/** Begins a run with this process. Its workers and children join if they load the profiler too. */
export function startRun(outputDir: string | null): void {
  if (activeSession()) return;
  try {
    const settings = newRun(outputDir, process.argv[1]);
    process.env[SETTINGS_VARIABLE] = JSON.stringify(settings);
    setActiveSession(new Session(settings, true));
  } catch (error) {
    say(`${messageOf(error)}. The program runs unprofiled.`);
  }
}
