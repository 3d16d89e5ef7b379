import { isVariable, type Tensor } from '../tfjs/types.js';
import type { Tracker } from '../tracker/tracker.js';

/** A weight's gradient may be made transposed, or with extra axes of size 1. */
function outline({ shape }: Tensor): string {
  return String(shape.filter((size) => size !== 1).sort());
}

/**
 * Counts the activations and their gradients at half size. A weight's gradient is not known as one until the backward
 * pass is over, so whatever that pass makes in the shape of a weight stays at full size.
 */
export function halveActivations(tracker: Tracker): void {
  const { engine, activity } = tracker;
  const weights = new Set(Object.values(engine.state.registeredVariables).map(outline));
  const isHalved = (tensor: Tensor): boolean => {
    if (tensor.dtype !== 'float32' || isVariable(tensor)) return false;
    // The forward pass makes the next values of batch norm's moving averages.
    if (activity.phase === 'forward') return tensor.shape.length > 1 || !weights.has(outline(tensor));
    return activity.phase === 'backward' && !weights.has(outline(tensor));
  };
  const noteWeight = (tensor: Tensor | null): void => {
    if (tensor && isVariable(tensor)) weights.add(outline(tensor));
  };
  tracker.listen({ born: (_entry, tensor) => noteWeight(tensor) });
  tracker.countBytesAs((tensor, bytes) => {
    noteWeight(tensor);
    return isHalved(tensor) ? bytes / 2 : bytes;
  });
}
