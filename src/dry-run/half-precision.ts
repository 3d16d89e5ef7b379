import { isVariable, type Tensor } from '../tfjs/types.js';
import type { TensorBuffer } from '../tracker/ledger/entries.js';
import type { Tracker } from '../tracker/tracker.js';

/** A weight's gradient may be made transposed, or with extra axes of size 1. */
function outline({ shape }: Tensor): string {
  return String(shape.filter((size) => size !== 1).sort());
}

/**
 * Counts the activations and their gradients at half size. A weight's gradient is not known as one until the backward
 * pass is over, so whatever that pass makes in the shape of a weight stays at full size.
 */
export function halveActivations({ patches, buffers, steps, engine }: Tracker): void {
  const weights = new Set(Object.values(engine.state.registeredVariables).map(outline));
  const seen = new WeakSet<TensorBuffer>();
  const isHalved = (tensor: Tensor): boolean => {
    if (tensor.dtype !== 'float32' || isVariable(tensor)) return false;
    // The forward pass makes the next values of batch norm's moving averages.
    if (steps.phase === 'forward') return tensor.shape.length > 1 || !weights.has(outline(tensor));
    return steps.phase === 'backward' && !weights.has(outline(tensor));
  };
  patches.replace(buffers, 'of', (bufferOf) => (tensor, backend) => {
    const buffer = bufferOf.call(buffers, tensor, backend);
    if (isVariable(tensor)) weights.add(outline(tensor));
    if (!seen.has(buffer) && buffer.owner === null && isHalved(tensor)) buffer.bytes /= 2;
    seen.add(buffer);
    return buffer;
  });
}
