// The schemas of the fields that many records have.
import * as v from 'valibot';

export const count = v.pipe(v.number(), v.integer(), v.minValue(0));
export const optionalText = v.nullable(v.string());
export const reading = v.record(v.string(), v.number());
