// Loaded first into every Node process and worker of a script that `tfjs-memlab plan` traces.
import { writeFileSync } from 'node:fs';
import { threadId } from 'node:worker_threads';
import type { ScriptNotes } from '../../core/plan/plan.js';
import { type ScriptRequest, watchScript } from '../../dry-run/script-watch.js';
import { currentEngine } from '../../tracker/engine-watch.js';
import { activeSession } from '../active-session.js';
import { type CommandListener, reachChildren } from '../child-hooks.js';
import { avoidExitDeadlock } from '../exit-deadlock.js';
import { inheritedReach } from '../reach.js';
import { joinRun } from '../session.js';
import { inheritedSettings, type RunSettings } from '../settings.js';
import { makeProcessDry } from './dry-process.js';
import { findEscape } from './escapes.js';
import { skipLastHandlers } from './exit-handlers.js';
import { NOTES_VARIABLE, notesFile, REQUEST_VARIABLE, refusalFile, refusalOf } from './script-protocol.js';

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
  const atExit = (wereSkipped: boolean): void => {
    const notes = notesSoFar?.();
    if (!notes) return;
    if (wereSkipped) warnings.push("The script's exit handlers were not run, since they might save made-up weights.");
    const all = { ...notes, missingRule, warnings: [...notes.warnings, ...warnings] };
    writeFileSync(notesFile(notesFolder, process.pid, threadId), JSON.stringify(all));
    avoidExitDeadlock();
  };
  skipLastHandlers(() => notesSoFar !== null, atExit);
}

/** Ends this process before it starts a command that the dry run cannot follow. */
function refuseEscapes(notesFolder: string): CommandListener {
  const hasShim = Boolean(inheritedReach()?.shimDir);
  return (words, cwd) => {
    // A process with TF.js is the script itself, and its commands are its side effects.
    const reason = currentEngine() ? null : findEscape(words, cwd, hasShim);
    if (reason === null) return;
    writeFileSync(refusalFile(notesFolder), refusalOf(reason));
    process.exit(2);
  };
}

const settings = inheritedSettings();
const { [REQUEST_VARIABLE]: request, [NOTES_VARIABLE]: notesFolder } = process.env;
if (settings && request && notesFolder) {
  reachChildren(refuseEscapes(notesFolder));
  traceThisProcess(settings, JSON.parse(request), notesFolder);
}
