// Starts a script for one trace, and sees that none of it runs for real.
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { InputError } from '../../core/input-error.js';
import type { RunEnd } from '../../core/records.js';
import type { ScriptRequest } from '../../dry-run/script-watch.js';
import { launch, type Program } from '../launch/launch.js';
import { BUNDLES } from '../package-paths.js';
import type { RunSettings } from '../settings.js';
import { findEscape } from './escapes.js';
import { NOTES_VARIABLE, REQUEST_VARIABLE, refusalFile, refusalOf } from './script-protocol.js';
import { watchForStrays } from './stray-watch.js';

/** The script's standard error goes to `log`. Throws an InputError where the dry run cannot reach all of it. */
export async function runDry(
  program: Program,
  settings: RunSettings,
  request: ScriptRequest,
  notesFolder: string,
  log: string,
): Promise<RunEnd> {
  const refusal = refusalFile(notesFolder);
  const stderr = openSync(log, 'w');
  let endWatch = (): void => {};
  const end = await launch(program, settings, {
    preload: BUNDLES.planPreload,
    env: { [REQUEST_VARIABLE]: JSON.stringify(request), [NOTES_VARIABLE]: notesFolder },
    stdio: ['ignore', 'ignore', stderr],
    beforeStart({ shimDir }) {
      const reason = program.isCommand ? findEscape(program.words, '.', shimDir !== null) : null;
      if (reason !== null) throw new InputError(refusalOf(reason));
    },
    onStart(pid, { preloads }) {
      endWatch = watchForStrays(pid, [preloads, `${REQUEST_VARIABLE}=`], (command) =>
        writeFileSync(refusal, refusalOf(`"${command}" started without the preload, and was killed`)),
      );
    },
  }).finally(() => {
    endWatch();
    closeSync(stderr);
  });
  if (existsSync(refusal)) throw new InputError(readFileSync(refusal, 'utf8'));
  return end;
}
