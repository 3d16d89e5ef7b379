import * as v from 'valibot';
import { TENSOR_SAVINGS } from '../core/savings/evidence.js';
import { count } from './capture-fields.js';

const optionalLine = v.nullable(v.object({ file: v.string(), line: count }));

export const savingsSchema = v.object({
  type: v.literal('savings'),
  atFailure: v.boolean(),
  tensorBytes: count,
  savings: v.array(
    v.object({
      kind: v.picklist(TENSOR_SAVINGS),
      bytes: count,
      peakAfterBytes: v.nullable(count),
      site: optionalLine,
      tensors: v.nullable(count),
      lastRead: optionalLine,
      wasVariables: v.exactOptional(v.literal(true)),
    }),
  ),
});
