// Loaded first into every Node process and worker of a script that `tfjs-memlab plan` traces.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { threadId } from 'node:worker_threads';
import type { ScriptNotes } from '../../core/plan/plan.js';
import { type ScriptRequest, watchScript } from '../../dry-run/script-watch.js';
import { cardPoolGrows } from '../../probes/memory-limit.js';
import { currentEngine } from '../../tfjs/engine-watch.js';
import { activeSession } from '../active-session.js';
import { handOverToChildren } from '../handover/child-hooks.js';
import { inheritedHandover } from '../handover/handover.js';
import { avoidExitDeadlock } from '../host/exit-deadlock.js';
import { joinRun } from '../session/session.js';
import { watchSandboxes } from '../session/test-runners.js';
import { inheritedSettings, type RunSettings } from '../settings.js';
import { makeProcessDry } from './dry-process.js';
import { findEscape } from './escapes.js';
import { skipLastHandlers } from './exit-handlers.js';
import { refuse } from './refuse.js';
import { NOTES_VARIABLE, notesFile, REQUEST_VARIABLE } from './script-protocol.js';
import { spareFiles } from './spare-files.js';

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
    notesSoFar = watchScript(tracker, request, {
      cwd: process.cwd(),
      cardPoolGrows: cardPoolGrows(),
      stop,
      beforeSkippingSave: () => spareFiles(path.resolve(settings.outputDir)),
    });
    let lastClock = -1;
    const stopIfIdle = (): void => {
      const { clock } = tracker.totals();
      if (clock === lastClock && tracker.activity.steps > 0) {
        warnings.push('The script was stopped when it went idle. What it would do later was not traced.');
        stop();
      }
      lastClock = clock;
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

function checkCommand(words: string[], cwd: string): void {
  // A process with TF.js is the script itself, and its commands are its side effects.
  const reason = currentEngine() ? null : findEscape(words, cwd, Boolean(inheritedHandover()?.shimDir));
  if (reason !== null) refuse(reason);
}

const settings = inheritedSettings();
const { [REQUEST_VARIABLE]: request, [NOTES_VARIABLE]: notesFolder } = process.env;
if (settings && request && notesFolder) {
  if (activeSession() || currentEngine()) refuse('TF.js or the profiler was loaded ahead of the preload');
  handOverToChildren(checkCommand);
  watchSandboxes(() => refuse('TF.js is loaded in a vm context, as a test runner loads it'));
  traceThisProcess(settings, JSON.parse(request), notesFolder);
}
