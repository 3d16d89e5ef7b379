import * as v from 'valibot';

export const leakRecordSchemas = [v.object({ type: v.literal('leak') })] as const;
