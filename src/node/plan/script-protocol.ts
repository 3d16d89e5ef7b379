// What `plan` and the processes of the script that it traces tell each other.
import path from 'node:path';

/** Holds a ScriptRequest, as JSON. */
export const REQUEST_VARIABLE = 'TFJS_MEMLAB_PLAN';
/** In the folder that this variable names, each process writes its ScriptNotes, as JSON. */
export const NOTES_VARIABLE = 'TFJS_MEMLAB_PLAN_NOTES';

export function notesFile(folder: string, pid: number, threadId: number): string {
  return path.join(folder, `${pid}-${threadId}.json`);
}

/** Holds the reason why the plan must end with no answer. */
export function refusalFile(folder: string): string {
  return path.join(folder, 'refusal');
}

export function refusalOf(reason: string): string {
  return (
    `${reason}. Without the dry run the script would really train and save, so there is no plan. ` +
    'Name the script itself, as in: plan train.js --batch-size {batch}'
  );
}
