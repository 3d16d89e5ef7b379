// Loaded first into every Node process and worker of a script that `tfjs-memlab plan` traces.
import { writeFileSync } from 'node:fs';
import { threadId } from 'node:worker_threads';
import type { ScriptNotes } from '../../core/plan/plan.js';
import { type ScriptRequest, watchScript } from '../../dry-run/script-watch.js';
import { activeSession } from '../active-session.js';
import { joinRun } from '../session.js';
import { inheritedSettings, type RunSettings } from '../settings.js';
import { makeProcessDry } from './dry-process.js';
import { NOTES_VARIABLE, notesFile, REQUEST_VARIABLE } from './script-protocol.js';

/** A program that has run its model and then does nothing for this long, such as a server, will not end by itself. */
const IDLE_MS = 3000;

function traceThisProcess(settings: RunSettings, request: ScriptRequest, notesFolder: string): void {
  const { exit } = process;
  let notesSoFar: (() => ScriptNotes) | null = null;
  let missingRule: string | null = null;
  const warnings: string[] = [];
  const stop = (): void => {
    activeSession()?.stop();
    exit.call(process, 0);
  };
  makeProcessDry((error) => {
    missingRule = error.message;
    stop();
  });
  joinRun(settings, (tracker) => {
    notesSoFar = watchScript(tracker, request, process.cwd(), stop);
    let lastClock = -1;
    const stopIfIdle = (): void => {
      if (tracker.ledger.clock === lastClock && tracker.recorder.steps > 0) {
        warnings.push('The script was stopped when it went idle. What it would do later was not traced.');
        stop();
      }
      lastClock = tracker.ledger.clock;
    };
    setInterval(stopIfIdle, IDLE_MS).unref();
  });
  // After the session's own handler, which ends the last step.
  process.on('exit', () => {
    const notes = notesSoFar?.();
    if (!notes) return;
    const all = { ...notes, missingRule, warnings: [...notes.warnings, ...warnings] };
    writeFileSync(notesFile(notesFolder, process.pid, threadId), JSON.stringify(all));
  });
}

const settings = inheritedSettings();
const { [REQUEST_VARIABLE]: request, [NOTES_VARIABLE]: notesFolder } = process.env;
if (settings && request && notesFolder) traceThisProcess(settings, JSON.parse(request), notesFolder);
