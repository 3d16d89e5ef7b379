import * as v from 'valibot';

export const oomRecordSchemas = [v.object({ type: v.literal('oom') })] as const;
