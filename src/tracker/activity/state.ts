import type { Phase } from '../../core/records.js';
import { type LayerTags, layerTags } from '../ledger/tags.js';

/** A layer or graph node, as the place where tensors are born. */
export interface Place {
  layer: string | null;
  tags: LayerTags;
}

export function newPlace(layer: string | null): Place {
  return { layer, tags: layerTags(layer) };
}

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

  /** The number of the step under way, or null between steps. */
  get currentStep(): number | null {
    return this.isInStep ? this.steps + 1 : null;
  }
}
