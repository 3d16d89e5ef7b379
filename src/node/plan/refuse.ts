// Programs that are not being profiled load this too, through `register`.
import { writeFileSync } from 'node:fs';
import { NOTES_VARIABLE, refusalFile, refusalOf } from './script-protocol.js';

/** In a process that `plan` has started: ends it before it can train, and tells `plan` why. */
export function refuse(reason: string): never {
  const notesFolder = process.env[NOTES_VARIABLE];
  if (notesFolder) writeFileSync(refusalFile(notesFolder), refusalOf(reason));
  process.exit(2);
}
