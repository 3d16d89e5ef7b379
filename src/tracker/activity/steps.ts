import type { StepType } from '../../core/records.js';
import type { Engine } from '../../tfjs/types.js';
import type { TrackerHost } from '../host.js';
import type { Entry } from '../ledger/entries.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Labels } from './labels.js';
import type { Listeners } from './listener.js';
import type { ActivityState } from './state.js';

/** Ends what the start of a call began. */
export type Leave = (threw: boolean) => void;

interface Parts {
  engine: Engine;
  host: TrackerHost;
  ledger: Ledger;
  state: ActivityState;
  labels: Labels;
  listeners: Listeners;
}

/** How long a step whose work is done stays open in a program that has gone idle. */
const IDLE_CLOSE_MS = 400;

/**
 * Finds steps and their phases. A step stays open after its update, while the program frees what the step made.
 * It ends at the next sign of other work: a birth, or the death of a tensor that is older than the step.
 */
export class Steps {
  /** The kind of the step whose work is done, and that has yet to end. */
  done: StepType | null = null;
  readonly #parts: Parts;
  #hasBegun = false;
  #hasTrained = false;
  #isManual = false;
  /** The update is the program's own `assign` calls, so a birth does not show that it is over. */
  #updatesByHand = false;
  #hasGradients = false;
  #doneAtMs = 0;
  /** The ledger's clock when the last step ended, or the first began. */
  #startClock = 0;
  /** The phases whose kernels the memory saver has yet to run, each with the number of its last call. */
  #waitingPhases: { phase: 'forward' | 'backward'; lastCall: number }[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Enters the forward pass of a gradient call. A call inside another belongs to the outer one's phase. */
  beginGradients(): { beginBackward(): void; end: Leave } {
    const { state, listeners, ledger } = this.#parts;
    const outer = state.phase;
    const isOutermost = outer === 'outside';
    if (isOutermost) {
      this.#beforePass(true);
      this.#open();
    }
    this.#hasTrained = true;
    state.phase = 'forward';
    state.gradientCalls++;
    const { clock } = ledger;
    return {
      beginBackward: () => {
        if (isOutermost) this.#endPhase('forward');
        state.phase = 'backward';
      },
      end: (threw) => {
        state.gradientCalls--;
        state.phase = outer;
        if (threw) listeners.gradientsFailed(clock);
        if (!isOutermost || threw) return;
        this.#hasGradients = true;
        this.#endPhase('backward');
      },
    };
  }

  beginUpdate(): Leave | undefined {
    const { state } = this.#parts;
    if (state.phase !== 'outside') return undefined;
    if (this.#updatesByHand) this.done = null;
    this.#open();
    this.#hasTrained = true;
    state.phase = 'update';
    return (threw) => {
      state.phase = 'outside';
      if (!threw) this.#finishWork('train', false);
    };
  }

  /** A whole model's pass is a step of its own, until the program is seen to train. */
  beginInference(isWholeModel: boolean): Leave | undefined {
    const { state } = this.#parts;
    if (state.phase !== 'outside') return undefined;
    this.#beforePass(false);
    const end = isWholeModel ? this.beginPrediction() : undefined;
    state.phase = 'forward';
    return (threw) => {
      state.phase = 'outside';
      end?.(threw);
    };
  }

  /** The step of `beginInference` with no phase, for a pass that is async and so shares its time with other code. */
  beginPrediction(): Leave | undefined {
    if (this.#hasTrained && !this.#isManual) return undefined;
    this.#open();
    return (threw) => {
      if (threw) return;
      this.#open();
      this.#endPhase('forward');
      this.#finishWork('predict', false);
    };
  }

  /** A weight that has a gradient was assigned to. */
  noteAssign(): void {
    if (this.#parts.state.phase === 'outside' && this.#hasGradients) this.#finishWork('train', true);
  }

  beforeBirth(): void {
    if (!this.#updatesByHand && !this.#parts.state.areKernelsWaiting) this.end();
  }

  beforeDeath(entry: Entry): void {
    if (entry.born > this.#startClock) return;
    // The first step's batch is older than the step, and is freed by the scope around it.
    const { state, engine } = this.#parts;
    if (state.areKernelsWaiting) return;
    if (state.steps > 0 || engine.state.scopeStack.length === 0) this.end();
  }

  /** The program marks its own steps from here on. */
  mark(): void {
    const { state } = this.#parts;
    // The first mark may come just after a step that was found unaided, and means that same step.
    const wasFound = !this.#isManual && !state.isInStep && state.steps > 0;
    this.#isManual = true;
    if (wasFound) return;
    this.done = null;
    this.#open();
    this.done = 'manual';
    this.end();
  }

  endIfIdle(): void {
    if (this.#parts.host.now() - this.#doneAtMs >= IDLE_CLOSE_MS) this.end();
  }

  /** Ends the step whose work is done, if there is one. */
  end(): void {
    const kind = this.done;
    if (kind === null) return;
    const { ledger, state, labels, listeners } = this.#parts;
    if (state.isRunningDeferred) return;
    this.#waitingPhases.length = 0;
    listeners.atStepEdge();
    for (const entry of ledger.bornAfter(this.#startClock)) labels.noteOutlived(entry);
    this.done = null;
    this.#hasGradients = false;
    this.#updatesByHand = false;
    this.#startClock = ledger.clock;
    state.isInStep = false;
    state.steps++;
    listeners.stepEnded(kind);
  }

  /** The memory saver is about to run the call of this number. */
  endPhasesBefore(call: number): void {
    if (this.#waitingPhases.length === 0) return;
    for (const { phase, lastCall } of this.#waitingPhases) if (lastCall < call) this.#parts.listeners.phaseEnded(phase);
    this.#waitingPhases = this.#waitingPhases.filter(({ lastCall }) => lastCall >= call);
  }

  #endPhase(phase: 'forward' | 'backward'): void {
    const { state, listeners } = this.#parts;
    if (state.areKernelsWaiting) this.#waitingPhases.push({ phase, lastCall: state.deferredCalls });
    else listeners.phaseEnded(phase);
  }

  #beforePass(trains: boolean): void {
    this.end();
    this.#parts.listeners.passBeginning(trains);
  }

  #open(): void {
    this.end();
    const { state, listeners, ledger } = this.#parts;
    listeners.atStepEdge();
    state.isInStep = true;
    if (this.#hasBegun) return;
    this.#hasBegun = true;
    this.#startClock = ledger.clock;
    listeners.firstStepBegan();
  }

  #finishWork(kind: StepType, byHand: boolean): void {
    if (this.#isManual) return;
    this.done = kind;
    this.#updatesByHand = byHand;
    this.#doneAtMs = this.#parts.host.now();
  }
}
