// A rough time for each kernel on a CPU, in nanoseconds. The planner only compares these with each other.
import { elementsOf } from '../../core/snapshot.js';
import { type Attrs, dim, type Shape } from '../../tfjs/shapes/operand.js';

export const COST_PER_CALL = 20_000;
const COST_PER_ELEMENT = 0.6;
const COST_PER_MULTIPLY_ADD = 0.05;

function multiplyAdds(kernel: string, [first = [], second = []]: Shape[], output: Shape, attrs: Attrs): number {
  if (kernel.endsWith('MatMul')) return elementsOf(output) * dim(first, attrs.transposeA ? -2 : -1);
  if (!kernel.includes('Conv')) return 0;
  // The whole filter is used once at each position of the convolution's result.
  const [filter, result] = kernel.includes('BackpropFilter')
    ? [output, second]
    : [second, kernel.includes('BackpropInput') ? first : output];
  return (elementsOf(filter) * elementsOf(result)) / dim(result, -1);
}

export function costOf(kernel: string, inputs: Shape[], outputs: Shape[], attrs: Attrs): number {
  let elements = 0;
  for (const shape of outputs) elements += elementsOf(shape);
  if (kernel === 'Slice' || kernel === 'GatherV2') elements *= 2;
  else for (const shape of inputs) elements += elementsOf(shape);
  const products = multiplyAdds(kernel, inputs, outputs[0] ?? [], attrs);
  return COST_PER_CALL + COST_PER_ELEMENT * elements + COST_PER_MULTIPLY_ADD * products;
}
