import type { Frame } from '../../core/source-lines.js';
import type { KernelCall } from '../../tfjs/types.js';
import type { FastPath } from '../fast-path.js';
import type { Origins } from '../stacks/origins.js';
import type { Listener } from './listener.js';
import type { ActivityState } from './state.js';
import type { Steps } from './steps.js';

interface Parts {
  fastPath: FastPath;
  origins: Origins;
  state: ActivityState;
  steps: Steps;
}

/**
 * Finds the steps of a program that uses bare ops and no model, by the lines that read or draw its results. A step ends
 * when such a line comes round again. A program that never reads has a step for each animation frame.
 */
export class LoopSteps implements Listener {
  readonly #parts: Parts;
  /** The lines that have read since the last step. Null stands for a request for a frame. */
  readonly #readers = new Set<Frame | null | undefined>();
  #found = 0;
  #hasWorked = false;
  #hasRead = false;
  #isDrawing = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  kernelEnded({ kernelName }: KernelCall): void {
    this.#isDrawing = kernelName === 'Draw';
  }

  opEnded(): void {
    this.#hasWorked = true;
    if (this.#isDrawing) this.downloaded();
    this.#isDrawing = false;
  }

  downloaded(): void {
    if (!this.#isDue()) return;
    this.#hasRead = true;
    this.#note(this.#parts.origins.read().stack.caller);
  }

  frameRequested(): void {
    if (!this.#hasRead && this.#isDue()) this.#note(null);
  }

  /** Once a model, a gradient or `markStep` has made a step, those say where the steps are. */
  #isDue(): boolean {
    const { state } = this.#parts;
    const isAlone = (state.currentStep ?? state.steps) === this.#found;
    return isAlone && this.#hasWorked && state.op === null && state.phase === 'outside';
  }

  #note(reader: Frame | null | undefined): void {
    const { fastPath, steps } = this.#parts;
    fastPath.catchUp();
    this.#hasWorked = false;
    if (this.#readers.has(reader)) {
      this.#readers.clear();
      this.#found++;
      steps.beginPrediction()?.(false);
    }
    this.#readers.add(reader);
  }
}
