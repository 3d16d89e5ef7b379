import { messageOf } from '../core/input-error.js';
import { isTensor, type Tensor } from '../tfjs/types.js';
import type { BackendSaver, Settings } from './backend-saver.js';
import type { SavingEngine } from './engine-types.js';

const OUT_OF_MEMORY = /TF_Status: 8\b|Dst tensor is not initialized|Array buffer allocation failed/;

export type WindowKind = 'tidy' | 'gradients' | 'update';

/** The tensors in what a call returned, found as `tidy` finds them. */
function tensorsOf(result: unknown): Tensor[] {
  const found = new Set([result]);
  for (const item of found) {
    if (typeof item !== 'object' || item === null || isTensor(item) || ArrayBuffer.isView(item)) continue;
    for (const part of Object.values(item)) found.add(part);
  }
  return [...found].filter(isTensor);
}

/**
 * Kernels are put off only inside a window: a synchronous call of TF.js, by whose end the program has disposed what it
 * does not want. The record runs as the outermost window ends, and also as the outermost gradient call or update ends,
 * so that no update begins before its gradients are known to be there.
 */
export class Windows {
  /** False under TF.js's own checks and its profiler, which look at each kernel as it is called. */
  isOpen = false;
  readonly #engine: SavingEngine;
  readonly #settings: Settings;
  readonly #current: () => BackendSaver | null;
  readonly #depths = { all: 0, tidy: 0, gradients: 0, update: 0 };

  /** `current` gives the saver of the backend that was last used. */
  constructor(engine: SavingEngine, settings: Settings, current: () => BackendSaver | null) {
    this.#engine = engine;
    this.#settings = settings;
    this.#current = current;
  }

  /** `onFailure` is called where the record fails as this window ends. */
  enter<Result>(kind: WindowKind, work: () => Result, onFailure?: () => void): Result {
    const depths = this.#depths;
    const isStep = kind !== 'tidy' && depths[kind] === 0 && depths.gradients === 0;
    if ((depths.all > 0 && !isStep) || this.#current()?.isInKernel) return work();
    const { ENV, state } = this.#engine;
    // What was assigned before a step must not be undone with it.
    if (depths.update === 0 && this.#current()?.runner.assignments.olds.size) this.run();
    if (depths.all++ === 0) this.isOpen = !state.profiling && !ENV.getBool('DEBUG') && !ENV.getBool('IS_TEST');
    depths[kind]++;
    const firstId = this.#nextTensorId();
    const failedRuns = this.#current()?.runner.failedRuns ?? 0;
    let result: Result | undefined;
    try {
      result = work();
      return result;
    } catch (error) {
      // A run for a read has failed, or a kernel that ran at once. Any other error leaves all as it would without the saver.
      const hasFailed = (this.#current()?.runner.failedRuns ?? 0) > failedRuns || OUT_OF_MEMORY.test(messageOf(error));
      if (isStep && hasFailed) this.#abandonStep(kind);
      throw error;
    } finally {
      depths[kind]--;
      if (--depths.all === 0) this.isOpen = false;
      this.#end(kind, result, firstId, onFailure);
    }
  }

  /** Runs the whole record, and makes the assignments final unless an update is still under way. */
  run(recompute = this.#settings.recompute): void {
    this.#current()?.runner.runAll(recompute, this.#depths.update === 0);
  }

  /** Leaves nothing waiting on the backend in use. */
  leaveBackend(): void {
    this.#current()?.runner.runAll(this.#settings.recompute, true);
  }

  #end(kind: WindowKind, result: unknown, firstId: number, onFailure?: () => void): void {
    try {
      // An update's peak is its variables' own bytes, which no extra work lowers.
      this.run(kind === 'update' ? 0 : undefined);
    } catch (error) {
      // The program never gets the result, so it cannot dispose it.
      for (const tensor of tensorsOf(result)) {
        if (tensor.id >= firstId && !tensor.kept && !('assign' in tensor)) tensor.dispose();
      }
      onFailure?.();
      throw error;
    }
  }

  #abandonStep(kind: WindowKind): void {
    this.#current()?.runner.abandon();
    if (kind !== 'gradients') return;
    // TF.js frees its tape only after a pass that ends, and the loss is one of the tape's outputs.
    const tape = (this.#engine.state.activeTape ?? []) as Partial<Record<'saved' | 'outputs', Tensor[]>>[];
    for (const { saved = [], outputs = [] } of tape) {
      for (const tensor of [...saved, ...outputs.filter(({ kept }) => !kept)]) tensor.dispose();
    }
  }

  #nextTensorId(): number {
    return Reflect.get(this.#engine.constructor, 'nextTensorId');
  }
}
