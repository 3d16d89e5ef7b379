import type { Phase, StepKind } from '../../core/records.js';
import type { Entry } from '../ledger/entries.js';
import type { Leave } from '../repeats/feed.js';
import type { Tracker } from '../tracker.js';

/** How long a step whose work is done stays open in a program that has gone idle. */
const IDLE_CLOSE_MS = 400;

/**
 * Finds steps and their phases. A step stays open after its update, while the program frees what the step made.
 * It ends at the next sign of other work: a birth, or the death of a tensor that is older than the step.
 */
export class Steps {
  phase: Phase = 'outside';
  /** The kind of the step whose work is done, and that has yet to end. */
  done: StepKind | null = null;
  /** The gradient calls that are running. */
  gradientCalls = 0;
  readonly #tracker: Tracker;
  #isOpen = false;
  #hasBegun = false;
  #hasTrained = false;
  #isManual = false;
  /** The update is the program's own `assign` calls, so a birth does not show that it is over. */
  #updatesByHand = false;
  #hasGradients = false;
  #doneAtMs = 0;
  /** The ledger's clock when the last step ended, or the first began. */
  #startClock = 0;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  /** The number of the step under way, or null between steps. */
  get current(): number | null {
    return this.#isOpen ? this.#tracker.recorder.steps + 1 : null;
  }

  /** Enters the forward pass of a gradient call. A call inside another belongs to the outer one's phase. */
  beginGradients(): { beginBackward(): void; end: Leave } {
    const { recorder } = this.#tracker;
    const outer = this.phase;
    const isOutermost = outer === 'outside';
    if (isOutermost) this.#open();
    this.#hasTrained = true;
    this.phase = 'forward';
    this.gradientCalls++;
    return {
      beginBackward: () => {
        if (isOutermost) recorder.endPhase('forward');
        this.phase = 'backward';
      },
      end: (threw) => {
        this.gradientCalls--;
        this.phase = outer;
        if (!isOutermost || threw) return;
        this.#hasGradients = true;
        recorder.endPhase('backward');
      },
    };
  }

  beginUpdate(): Leave | undefined {
    if (this.phase !== 'outside') return undefined;
    if (this.#updatesByHand) this.done = null;
    this.#open();
    this.#hasTrained = true;
    this.phase = 'update';
    return (threw) => {
      this.phase = 'outside';
      if (!threw) this.#finishWork('train', false);
    };
  }

  /** A whole model's pass is a step of its own, until the program is seen to train. */
  beginInference(isWholeModel: boolean): Leave | undefined {
    if (this.phase !== 'outside') return undefined;
    const end = isWholeModel ? this.beginPrediction() : undefined;
    if (!end) this.end();
    this.phase = 'forward';
    return (threw) => {
      this.phase = 'outside';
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
      this.#tracker.recorder.endPhase('forward');
      this.#finishWork('predict', false);
    };
  }

  /** A weight that has a gradient was assigned to. */
  noteAssign(): void {
    if (this.phase === 'outside' && this.#hasGradients) this.#finishWork('train', true);
  }

  beforeBirth(): void {
    if (!this.#updatesByHand) this.end();
  }

  beforeDeath(entry: Entry): void {
    if (entry.born > this.#startClock) return;
    // The first step's batch is older than the step, and is freed by the scope around it.
    const { recorder, engine } = this.#tracker;
    if (recorder.steps > 0 || engine.state.scopeStack.length === 0) this.end();
  }

  /** The program marks its own steps from here on. */
  mark(): void {
    // The first mark may come just after a step that was found unaided, and means that same step.
    const wasFound = !this.#isManual && !this.#isOpen && this.#tracker.recorder.steps > 0;
    this.#isManual = true;
    if (wasFound) return;
    this.done = null;
    this.#open();
    this.done = 'manual';
    this.end();
  }

  endIfIdle(): void {
    if (this.#tracker.host.now() - this.#doneAtMs >= IDLE_CLOSE_MS) this.end();
  }

  /** Ends the step whose work is done, if there is one. */
  end(): void {
    const kind = this.done;
    if (kind === null) return;
    const { ledger, recorder, labels } = this.#tracker;
    recorder.notePeak();
    for (const entry of ledger.bornAfter(this.#startClock)) labels.noteOutlived(entry);
    this.done = null;
    this.#isOpen = false;
    this.#hasGradients = false;
    this.#updatesByHand = false;
    this.#startClock = ledger.clock;
    recorder.endStep(kind);
  }

  #open(): void {
    this.end();
    const { recorder, ledger } = this.#tracker;
    recorder.notePeak();
    this.#isOpen = true;
    if (this.#hasBegun) return;
    this.#hasBegun = true;
    this.#startClock = ledger.clock;
    recorder.beginFirstStep();
  }

  #finishWork(kind: StepKind, byHand: boolean): void {
    if (this.#isManual) return;
    this.done = kind;
    this.#updatesByHand = byHand;
    this.#doneAtMs = this.#tracker.host.now();
  }
}
