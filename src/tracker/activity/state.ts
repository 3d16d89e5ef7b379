import type { Phase } from '../../core/records.js';
import type { Site } from '../../core/source-lines.js';
import type { Deferral } from '../../tfjs/deferral.js';
import type { Entry } from '../ledger/entries.js';
import { type LayerTags, layerTags } from '../ledger/tags.js';

/** A layer or graph node, as the place where tensors are born. */
export interface Place {
  layer: string | null;
  tags: LayerTags;
  /** The places of its ops' gradients, by the op's stack. */
  ofGradients: Map<object, Place> | null;
}

/** `addedAt` is the line that put the layer in its model. */
export function newPlace(layer: string | null, addedAt: Site | null = null): Place {
  return { layer, tags: layerTags(layer, addedAt), ofGradients: null };
}

/** What a tensor of the memory saver's is entered as. */
export type Maker = Pick<Entry, 'op' | 'tag' | 'origin'>;

/** What the program is doing now. */
export class ActivityState {
  /** The steps that have ended. */
  steps = 0;
  isInStep = false;
  phase: Phase = 'outside';
  /** The gradient calls that are running. */
  gradientCalls = 0;
  /** The place outside every layer. */
  readonly nowhere = newPlace(null);
  /** The layer that is running, or whose gradient is. */
  place = this.nowhere;
  /** The outermost op that is running, or null between ops. */
  op: string | null = null;
  /** The kernels that the memory saver has put off so far. */
  deferredCalls = 0;
  /** It is running some of them, and this is the call of the latest. */
  isRunningDeferred = false;
  deferredMaker: Maker | null = null;
  readonly #deferral: Deferral;

  constructor(deferral: Deferral) {
    this.#deferral = deferral;
  }

  /** The program has called kernels that have yet to run, so the ledger is behind it. */
  get areKernelsWaiting(): boolean {
    return this.#deferral.saver?.hasPending === true;
  }

  /** The number of the step under way, or null between steps. */
  get currentStep(): number | null {
    return this.isInStep ? this.steps + 1 : null;
  }
}
