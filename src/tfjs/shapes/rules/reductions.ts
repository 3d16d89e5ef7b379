import { axisIn, dim, each, listIn, numberIn, type Rule, type RuleTable, shaped } from '../operand.js';
import { broadcast } from './elementwise.js';

const reduce: Rule = ([x, axes], { keep_dims: keepsAxes }) => {
  const reduced = listIn(axes).map((axis) => axisIn(axis, x.shape.length));
  const shape = x.shape.flatMap((size, axis) => (reduced.includes(axis) ? (keepsAxes ? 1 : []) : size));
  return shaped(shape, x.dtype);
};

const einsum: Rule = (inputs, { equation }) => {
  const [terms = '', result = ''] = String(equation).replace(/\s/g, '').split('->');
  const sizes = new Map<string, number[]>();
  // An ellipsis is one label here, which stands for any number of axes.
  const labelsOf = (term: string): string[] => [...term.replace('...', '.')];
  terms.split(',').forEach((term, at) => {
    const left = [...(inputs[at]?.shape ?? [])];
    const spare = left.length - labelsOf(term).length;
    for (const label of labelsOf(term)) {
      sizes.set(label, broadcast(sizes.get(label) ?? [], left.splice(0, label === '.' ? spare + 1 : 1)));
    }
  });
  const shape = labelsOf(result).flatMap((label) => sizes.get(label) ?? []);
  return shaped(shape, inputs[0].dtype);
};

/** Ops that sum over axes, or pick along them. */
export const REDUCTION_RULES: RuleTable = {
  ...each('Sum Mean Prod Max Min All Any', reduce),
  ...each<Rule>('ArgMax ArgMin', ([x, axis]) => shaped(x.shape.toSpliced(numberIn(axis), 1), 'int32')),
  TopKV2: ([x, k]) => [x.dtype, 'int32'].map((dtype) => shaped(x.shape.with(-1, numberIn(k)), dtype)),
  Bincount: ([, size, weights]) => shaped(listIn(size), weights.dtype),
  UnsortedSegmentSum: ([x, ids, count]) => shaped([numberIn(count), ...x.shape.slice(ids.shape.length)], x.dtype),
  BatchMatMulV2: ([a, b], { adj_x: flipsA, adj_y: flipsB }) => {
    if (dim(a.shape, flipsA ? -2 : -1) !== dim(b.shape, flipsB ? -1 : -2)) {
      throw new Error(`Matrix size-incompatible: [${a.shape}] and [${b.shape}]`);
    }
    const batch = broadcast(a.shape.slice(0, -2), b.shape.slice(0, -2));
    return shaped([...batch, dim(a.shape, flipsA ? -1 : -2), dim(b.shape, flipsB ? -2 : -1)], a.dtype);
  },
  Einsum: einsum,
};
