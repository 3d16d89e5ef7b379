import util from 'node:util';
import type * as ExitSummary from '../../../reporters/summary/exit-summary.js';
import { describeFallback } from '../../../reporters/summary/fallback.js';
import { messageOf } from '../../core/input-error.js';
import type { CaptureRecord, RunEnd } from '../../core/records.js';
import { attempt } from '../../probes/attempt.js';
import { createProbe } from '../../probes/probe.js';
import { saverPlanFor } from '../../saver/estimate.js';
import { isSupportedEngine, whenEngineLoads } from '../../tfjs/engine-watch.js';
import { type Engine, isTensor } from '../../tfjs/types.js';
import { Tracker } from '../../tracker/tracker.js';
import { type ActiveSession, activeSession, type RunResult, setActiveSession } from '../active-session.js';
import { causeOf, NO_TENSOR, noteFailure, noteJoined, runtimeObstacle } from '../handover/outcomes.js';
import { nodeHost } from '../host/node-host.js';
import { pausePretenuring } from '../host/pretenuring.js';
import { load, mainRealm, type Realm } from '../load.js';
import { capturesOf, gatherCaptures, newRun, removeUnusedFolder } from '../output/run-folder.js';
import { RunOutput } from '../output/run-output.js';
import { BUNDLES } from '../package-paths.js';
import { scriptOutputDir } from '../profile-flags.js';
import type * as Saver from '../save-memory.js';
import { say, writeStderr } from '../say.js';
import { type RunSettings, SETTINGS_VARIABLE } from '../settings.js';
import { STDERR, terminalWidth } from '../terminal-width.js';
import { watchSandboxes, whenTestFileEnds } from './test-runners.js';

const IDLE_CHECK_MS = 250;
/** A program that marks this many steps with no tensor gets its files all the same, so that the records do not pile up. */
const MAX_EARLY_RECORDS = 1000;
const UNSUPPORTED = 'this version of TF.js cannot be profiled: it takes 3.0 or later';
const NODE_TOO_NEW =
  `tfjs-node calls util.isNullOrUndefined, which Node ${process.versions.node} no longer has, so its ops will fail. ` +
  'Use Node 20 or 22, or put this line at the top of the program: ' +
  "process.getBuiltinModule('node:util').isNullOrUndefined = (value) => value == null;";

/** Hands a run on to the workers and children that start from now. Returns a function that takes it back. */
function shareSettings(settings: RunSettings): () => void {
  const outer = process.env[SETTINGS_VARIABLE];
  process.env[SETTINGS_VARIABLE] = JSON.stringify(settings);
  return () => {
    if (outer === undefined) delete process.env[SETTINGS_VARIABLE];
    else process.env[SETTINGS_VARIABLE] = outer;
  };
}

/** The profiling of one process, worker or test file, from its start to its summary. */
class Session implements ActiveSession {
  readonly #settings: RunSettings;
  /** This process began the run, so it is the one to say when nothing came of it. */
  readonly #isFirst: boolean;
  readonly #onTracker: ((tracker: Tracker) => void) | undefined;
  /** What takes this session's watches off the process. */
  readonly #cleanUps: (() => void)[] = [];
  /** The API's calls from before TF.js loaded: a snapshot's label, or a number of marks in a row. */
  readonly #earlyCalls: (string | number)[] = [];
  /** The records from before the first tensor. A process that makes none leaves no files. */
  readonly #earlyRecords: CaptureRecord[] = [];
  #tracker: Tracker | null = null;
  #output: RunOutput | null = null;
  #timer: NodeJS.Timeout | undefined;
  #uncaught: string | null = null;
  #hasFailed = false;

  constructor(settings: RunSettings, isFirst: boolean, onTracker?: (tracker: Tracker) => void) {
    this.#onTracker = onTracker;
    this.#settings = settings;
    this.#isFirst = isFirst;
    noteJoined(settings);
    process.on('exit', this.#onExit);
    process.on('uncaughtExceptionMonitor', this.#onUncaught);
    this.#cleanUps.push(whenEngineLoads((engine) => this.#guard(() => this.#attach(engine))));
    if (isFirst) this.#cleanUps.push(shareSettings(settings));
    if (globalThis === mainRealm && !settings.planned) {
      this.#cleanUps.push(watchSandboxes((realm) => this.#guard(() => joinRunIn(realm, settings))));
    }
  }

  markStep(): void {
    if (this.#tracker) {
      this.#tracker.markStep();
      return;
    }
    const marks = typeof this.#earlyCalls.at(-1) === 'number' ? Number(this.#earlyCalls.pop()) : 0;
    this.#earlyCalls.push(marks + 1);
  }

  snapshot(label: string): void {
    if (this.#tracker) this.#tracker.snapshot(label);
    else if (this.#earlyCalls.length < MAX_EARLY_RECORDS) this.#earlyCalls.push(label);
  }

  nameTensor(tensor: object, name: string): void {
    if (isTensor(tensor)) this.#tracker?.nameTensor(tensor, name);
  }

  pause(): () => void {
    return this.#tracker?.pause() ?? (() => {});
  }

  stop(): RunResult | null {
    return this.#end({ exitCode: null, signal: null, error: null });
  }

  readonly #onExit = (code: number): void => {
    const exitCode = Number(process.exitCode ?? code);
    this.#end({ exitCode, signal: null, error: exitCode === 0 ? null : this.#uncaught });
  };

  readonly #onUncaught = (error: unknown): void => {
    this.#uncaught = this.#guard(() => messageOf(error));
    this.#tracker?.noteUncaught(error);
  };

  #guard<Result>(work: () => Result): Result | null {
    try {
      return work();
    } catch (error) {
      this.#tracker?.abort();
      this.#fail(causeOf(error, this.#settings.outputDir));
      return null;
    }
  }

  #fail(cause: string): void {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    clearInterval(this.#timer);
    noteFailure(this.#settings, cause);
    say(`recording has stopped, and the program goes on: ${cause}`);
  }

  #attach(engine: Engine): void {
    const obstacle = runtimeObstacle() ?? (isSupportedEngine(engine) ? null : UNSUPPORTED);
    if (obstacle) {
      this.#fail(obstacle);
      return;
    }
    const { thorough, planned } = this.#settings;
    const emit = (record: CaptureRecord): void => this.#record(record);
    const probe = createProbe({ planned, warn: (message) => emit({ type: 'warning', message }) });
    const onFault = (error: unknown): void => this.#fail(causeOf(error, this.#settings.outputDir));
    // A thorough run reads every stack, and a dry run listens to every event.
    const followsRepeats = !thorough && !planned;
    const host = nodeHost({ emit, probe, thorough, followsRepeats, onFault });
    const tracker = new Tracker(engine, planned ? host : { ...host, saverPlanFor });
    this.#tracker = tracker;
    tracker.listen({ firstStepBegan: () => void this.#cleanUps.push(attempt(pausePretenuring) ?? (() => {})) });
    this.#onTracker?.(tracker);
    whenTestFileEnds(() => activeSession() === this && this.stop());
    for (const call of this.#earlyCalls.splice(0)) {
      if (typeof call === 'string') this.snapshot(call);
      else for (let mark = 0; mark < call; mark++) this.markStep();
    }
    const whenIdle = (): void => {
      const isRepeating = tracker.idle();
      if (!isRepeating && !this.#hasFailed) this.#guard(() => this.#output?.catchUp());
    };
    this.#timer = setInterval(whenIdle, IDLE_CHECK_MS).unref();
  }

  #record(record: CaptureRecord): void {
    const opensOutput = record.type === 'device' || record.type === 'warning';
    if (!this.#output && !opensOutput && this.#earlyRecords.length < MAX_EARLY_RECORDS) {
      this.#earlyRecords.push(structuredClone(record));
      return;
    }
    if (record.type === 'device' && record.backend === 'tensorflow' && !('isNullOrUndefined' in util))
      say(NODE_TOO_NEW);
    // The summary says so too, but only after hours on the CPU.
    const fallback = record.type === 'device' && describeFallback(record);
    if (fallback) say(fallback);
    if (!this.#output) {
      this.#output = new RunOutput(this.#settings);
      for (const early of this.#earlyRecords.splice(0)) this.#output.add(early);
    }
    this.#output.add(record);
  }

  #end(end: RunEnd): RunResult | null {
    process.off('exit', this.#onExit);
    process.off('uncaughtExceptionMonitor', this.#onUncaught);
    clearInterval(this.#timer);
    for (const cleanUp of this.#cleanUps) cleanUp();
    setActiveSession(null);
    this.#tracker?.stop();
    const result = this.#hasFailed ? null : this.#guard(() => this.#finishOutput(end));
    if (this.#isFirst) this.#closeRun();
    return result;
  }

  #finishOutput(end: RunEnd): RunResult | null {
    if (!this.#output) return null;
    this.#output.add({ type: 'end', ...end });
    const { profile, reportPath } = this.#output.finish();
    if (this.#settings.printsSummary) {
      const { renderExitSummary } = load<typeof ExitSummary>(BUNDLES.exitSummary);
      writeStderr(renderExitSummary(profile, reportPath, terminalWidth(STDERR)));
    }
    return { reportPath, steps: profile.steps, peakBytes: this.#tracker?.totals().peakBytes ?? 0 };
  }

  #closeRun(): void {
    const settings = this.#settings;
    if (gatherCaptures(settings) > 0) say(`the run's files are in ${settings.outputDir}`);
    if (capturesOf(settings).length > 0) return;
    if (!this.#hasFailed) say(`nothing was recorded: ${NO_TENSOR}.`);
    removeUnusedFolder(settings);
  }
}

/** Profiles this process as part of a run that another began. */
export function joinRun(settings: RunSettings, onTracker?: (tracker: Tracker) => void): void {
  if (activeSession()) return;
  const { recompute } = settings;
  if (recompute !== undefined) load<typeof Saver>(BUNDLES.saver).saveMemory({ recompute });
  setActiveSession(new Session(settings, false, onTracker));
}

/** A `vm` context gets a copy of the profiler, and so a session, of its own. */
function joinRunIn(realm: Realm, settings: RunSettings): void {
  load<{ joinRun: typeof joinRun }>(BUNDLES.profiler, realm).joinRun(settings);
}

/** Begins a run with this process. Its workers and children join if they load the profiler too. */
export function startRun(outputDir: string | null): void {
  if (activeSession()) return;
  try {
    const settings = newRun(outputDir, process.argv[1], scriptOutputDir(process.argv));
    setActiveSession(new Session(settings, true));
  } catch (error) {
    say(`${messageOf(error)}. The program runs unprofiled.`);
  }
}
