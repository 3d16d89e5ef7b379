import { InputError, messageOf } from '../../core/input-error.js';
import type { Attrs, Inputs, Operand, Rule } from './operand.js';
import { ELEMENTWISE_RULES } from './rules/elementwise.js';
import { IMAGE_RULES } from './rules/images.js';
import { INDEXING_RULES } from './rules/indexing.js';
import { LAYOUT_RULES } from './rules/layout.js';
import { REDUCTION_RULES } from './rules/reductions.js';
import { SOURCE_RULES } from './rules/sources.js';
import { WINDOW_RULES } from './rules/windows.js';
import { foldValues } from './small-values.js';

export const RULES: ReadonlyMap<string, Rule> = new Map(
  [ELEMENTWISE_RULES, REDUCTION_RULES, LAYOUT_RULES, INDEXING_RULES, WINDOW_RULES, IMAGE_RULES, SOURCE_RULES].flatMap(
    (table) => Object.entries(table),
  ),
);

const SIZED_BY_VALUES = /^(?:Unique|NonMaxSuppression|Where|Encode|StaticRegex|String|Ragged|SparseFill|SparseSegment)/;

export class MissingRuleError extends InputError {
  constructor(op: string) {
    const reason = SIZED_BY_VALUES.test(op) ? ': the size of its output depends on values, and a dry run has none' : '';
    super(`there is no shape rule for the op ${op}${reason}`);
  }
}

/** The outputs that one of TensorFlow's ops would give. */
export function infer(op: string, inputs: readonly Operand[], attrs: Attrs): Operand[] {
  const rule = RULES.get(op);
  if (!rule) throw new MissingRuleError(op);
  try {
    const result = rule(inputs as Inputs, attrs);
    const outputs = Array.isArray(result) ? result : [result];
    foldValues(op, inputs as Inputs, attrs, outputs);
    return outputs;
  } catch (error) {
    throw new Error(`${op}: ${messageOf(error)}`);
  }
}

export type MissingRuleListener = (error: MissingRuleError) => void;

/** Tells `listener` of a missing rule before the error reaches the program, which might catch it and go on. */
export function tellingOfMissingRule<Result>(listener: MissingRuleListener | undefined, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof MissingRuleError) listener?.(error);
    throw error;
  }
}
