// For `register`, in a script that `plan` has started. Programs that are not being profiled load this too.
import { writeFileSync } from 'node:fs';
import { activeSession } from '../active-session.js';
import { NOTES_VARIABLE, refusalFile, refusalOf } from './script-protocol.js';

/** Ends a process that the dry run has not reached, before it can train. */
export function requireDryRun(): void {
  if (activeSession()) return;
  const notesFolder = process.env[NOTES_VARIABLE];
  if (notesFolder) writeFileSync(refusalFile(notesFolder), refusalOf(`${process.argv[1]} started without the preload`));
  process.exit(2);
}
