import { each, like, type Rule, type RuleTable, type Shape, shaped, sizeOf } from '../operand.js';

export function broadcast(a: Shape, b: Shape): number[] {
  const rank = Math.max(a.length, b.length);
  const shape: number[] = [];
  for (let axis = 0; axis < rank; axis++) {
    const left = a[axis - rank + a.length] ?? 1;
    const right = b[axis - rank + b.length] ?? 1;
    if (left !== right && left !== 1 && right !== 1) throw new Error(`Incompatible shapes: [${a}] vs. [${b}]`);
    shape.push(left === 1 ? right : left);
  }
  return shape;
}

const arithmetic: Rule = ([a, b]) => shaped(broadcast(a.shape, b.shape), b.dtype === 'float32' ? b.dtype : a.dtype);
const comparison: Rule = ([a, b]) => shaped(broadcast(a.shape, b.shape), 'bool');

export const ELEMENTWISE_RULES: RuleTable = {
  ...each('Abs Ceil Floor Round Sign Neg Reciprocal Square Sqrt Rsqrt Exp Expm1 Log Log1p Erf', like(0)),
  ...each('Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh', like(0)),
  ...each('Relu Relu6 LeakyRelu Elu EluGrad Selu Sigmoid Softplus Softmax LRN LRNGrad', like(0)),
  ...each('ZerosLike OnesLike AddN Cumsum Cumprod FFT IFFT', like(0)),
  ...each('IsNan IsInf IsFinite LogicalNot', like(0, 'bool')),
  ...each('Real Imag ComplexAbs', like(0, 'float32')),
  ...each('Add Sub Mul RealDiv FloorDiv FloorMod Pow Maximum Minimum SquaredDifference Atan2', arithmetic),
  ...each('Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr', comparison),
  Complex: like(0, 'complex64'),
  Select: like(1),
  Cast: ([x], { DstT }) => shaped(x.shape, String(DstT)),
  BroadcastArgs: ([a, b]) => shaped([Math.max(sizeOf(a), sizeOf(b))], a.dtype),
  FusedBatchNorm: ([x, scale]) => [x, scale, scale, scale, scale].map(({ shape, dtype }) => shaped(shape, dtype)),
};
