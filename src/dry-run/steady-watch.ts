import { elementsOf } from '../core/snapshot.js';
import { formatBytes, formatCount } from '../core/units.js';
import type { Tracker } from '../tracker/tracker.js';

/** Steps in a row that repeat an earlier one, before a loop is taken to be steady. */
const REPEATS = 2;
/** The same where some weights have yet to be trained, as in a GAN, or where the steps differ. */
const REPEATS_IF_IRREGULAR = 12;
const MAX_STEPS = 48;
/** The kernels to spend on passes that no update follows: predictions, or gradients that are being summed. */
const KERNELS_BEFORE_TRAINING = 400_000;
const KERNELS_OTHERWISE = 20_000;
const MIN_PASSES = 3;
const NOTABLE_GROWTH = 1024;

export interface SteadyListener {
  /** Ends the program. */
  stop(): void;
  warn(topic: string, message: string): void;
}

/** Stops a program's own loop once it has shown its peak. A whole `fit` counts as one step of such a loop. */
export class SteadyWatch {
  readonly #tracker: Tracker;
  readonly #listener: SteadyListener;
  readonly #signatures = new Set<string>();
  /** The tensors at the end of each step. */
  readonly #resting: number[] = [];
  #mayYetTrain: boolean;
  #step = { kernels: 0, elements: 0 };
  #sinceUpdate = { passes: 0, kernels: 0 };
  #repeats = 0;
  #isIrregular = false;
  #fits = 0;

  /** `mayTrain` is false where an earlier trace of the program found no training. */
  constructor(tracker: Tracker, listener: SteadyListener, mayTrain: boolean) {
    this.#tracker = tracker;
    this.#listener = listener;
    this.#mayYetTrain = mayTrain;
    tracker.listen({
      kernelEnded: () => {
        this.#step.kernels++;
        if (tracker.activity.phase !== 'outside') this.#sinceUpdate.kernels++;
      },
      born: ({ shape }) => {
        this.#step.elements += elementsOf(shape);
      },
      passBeginning: (trains) => this.#beginPass(trains),
      stepEnded: (kind) => {
        if (kind !== 'predict' && this.#fits === 0) this.#endStep();
      },
    });
  }

  /** Returns what to call when the fit is over. */
  beginFit(): () => void {
    this.#tracker.settleStep();
    if (this.#tracker.activity.phase === 'outside') this.#beginPass(true);
    this.#fits++;
    return () => {
      this.#tracker.settleStep();
      this.#fits--;
      this.#endStep();
    };
  }

  sawUnlikeSteps(): void {
    const message = 'The steps differ in size, and only the first ones were traced. A larger step may come later.';
    this.#listener.warn('unlike', message);
  }

  #beginPass(trains: boolean): void {
    if (this.#fits > 0) return;
    const isSteady = this.#repeats >= (this.#isIrregular ? REPEATS_IF_IRREGULAR : REPEATS);
    if (trains && (isSteady || this.#resting.length >= MAX_STEPS)) this.#stop(isSteady);
    const budget = this.#mayYetTrain ? KERNELS_BEFORE_TRAINING : KERNELS_OTHERWISE;
    if (++this.#sinceUpdate.passes <= MIN_PASSES || this.#sinceUpdate.kernels < budget) return;
    this.#listener.warn(
      'stopped',
      'The script was stopped in a long loop with no update. Code after that loop was not traced.',
    );
    this.#listener.stop();
  }

  #stop(isSteady: boolean): void {
    const [before = 0, middle = 0, after = 0] = this.#resting.slice(-3);
    const growth = Math.min(middle - before, after - middle);
    if (growth >= NOTABLE_GROWTH) {
      const message = `The tensors grow by ${formatBytes(growth)} a step, so a long run needs more than this plan. Try tfjs-memlab leaks.`;
      this.#listener.warn('growth', message);
    }
    if (!isSteady) this.sawUnlikeSteps();
    const count = formatCount(this.#resting.length, 'turn');
    this.#listener.warn(
      'stopped',
      `The script was stopped after ${count} of its training loop. Code after that loop was not traced.`,
    );
    this.#listener.stop();
  }

  #endStep(): void {
    const signature = `${this.#step.kernels} ${this.#step.elements}`;
    this.#repeats = this.#signatures.has(signature) ? this.#repeats + 1 : 0;
    this.#signatures.add(signature);
    this.#resting.push(this.#tracker.totals().bytes);
    this.#step = { kernels: 0, elements: 0 };
    this.#sinceUpdate = { passes: 0, kernels: 0 };
    if (this.#resting.length >= 2) this.#mayYetTrain = false;
    // The first step is unlike the rest, and a step that logs may be too.
    this.#isIrregular ||= this.#signatures.size > 3 || this.#hasUntrainedWeights();
  }

  #hasUntrainedWeights(): boolean {
    const variables = Object.values(this.#tracker.engine.state.registeredVariables);
    return variables.some((variable) => this.#tracker.isUntrained(variable));
  }
}
