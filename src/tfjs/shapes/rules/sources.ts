import { dim, each, listIn, numberIn, type Rule, type RuleTable, shaped } from '../operand.js';

const range: Rule = ([start, stop, step]) => {
  const count = Math.fround(Math.fround(numberIn(stop) - numberIn(start)) / numberIn(step));
  return shaped([Math.ceil(Math.abs(count))], start.dtype);
};

/** Ops that make a tensor from a few numbers, and TensorBoard's, which write nothing in a dry run. */
export const SOURCE_RULES: RuleTable = {
  Fill: ([shape, value]) => shaped(listIn(shape), value.dtype),
  Range: range,
  LinSpace: ([start, , count]) => shaped(listIn(count), start.dtype),
  Multinomial: ([logits, count]) => shaped([dim(logits.shape, 0), numberIn(count)], 'int32'),
  SummaryWriter: () => shaped([], 'resource'),
  ...each<Rule>('CreateSummaryFileWriter WriteScalarSummary WriteSummary FlushSummaryWriter', () => []),
};
