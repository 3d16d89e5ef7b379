import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { InputError } from '../../core/input-error.js';
import type { ScriptNotes, Setting, Target, Trace, TraceOrder, WhatIfs } from '../../core/plan/plan.js';
import type { Outcome } from '../../core/plan/search.js';
import { traceOf } from '../../core/plan/trace.js';
import { type Profile, snapshotLabelled } from '../../core/profile.js';
import type { RunEnd } from '../../core/records.js';
import { categoriesOf } from '../../core/snapshot.js';
import type { ScriptRequest } from '../../dry-run/script-watch.js';
import { openProfile } from '../input/open-profile.js';
import type { Program } from '../launch/launch.js';
import { captureFolders } from '../output/run-folder.js';
import { whatIfsOf } from './choices.js';
import { newDryRun } from './kept-runs.js';
import { runDry } from './run-dry.js';
import { notesFile } from './script-protocol.js';

const LAST_LINES = 3;
const MAX_QUOTED = 500;
const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'];
/** With fewer steps than this, no pass has run with the optimizer's state in memory. */
const STEADY_UPDATES = 2;
const SKIPPED_SAVE = '. It had called model.save, which writes nothing in a dry run';

export class Interrupted extends Error {
  readonly signal: string;

  constructor(signal: string) {
    super(`interrupted by ${signal}`);
    this.signal = signal;
  }
}

function fillIn({ words, isCommand }: Program, { batch, size }: Setting): Program {
  return {
    words: words.map((word) => word.replaceAll('{batch}', `${batch}`).replaceAll('{size}', `${size}`)),
    isCommand,
  };
}

/** Adds the script's last error to the message, or else the last line that it printed. */
function describeFailure(what: string, stderr: string): string {
  const lines = stderr.split('\n').filter((line) => /\w/.test(line) && !/^\s+at |^Node\.js v/.test(line));
  const words = lines.findLast((line) => /^[\w ]*Error\b/.test(line)) ?? lines.slice(-LAST_LINES).join(' / ');
  return words === '' ? what : `${what} (${words.trim().slice(0, MAX_QUOTED)})`;
}

function describeEnd({ exitCode, signal }: RunEnd): string {
  return signal ? `the script was killed by ${signal}` : `the script exited with code ${exitCode}`;
}

function scriptTrace(setting: Setting, profile: Profile, notes: ScriptNotes, target: Target): Trace {
  const trace = traceOf(setting, profile, notes.facts, target);
  trace.warnings.push(...notes.warnings);
  if (notes.fit && notes.fit.batch === setting.batch && notes.fit.samples < notes.fit.batch)
    trace.samples = notes.fit.samples;
  trace.batch ??= notes.fit?.batch ?? null;
  const last = snapshotLabelled(profile, 'last');
  if (!notes.wasSaving || trace.updates >= STEADY_UPDATES) return trace;
  if (last) trace.unseenBytes = categoriesOf(last).optimizer;
  trace.warnings.push(
    "The script was stopped at model.save after one step. Later steps peak higher, by up to the optimizer's state, which the answer allows for.",
  );
  return trace;
}

/** Runs a script as a dry run, once for each setting. */
export class ScriptTracer {
  readonly #program: Program;
  readonly #request: ScriptRequest;
  readonly #target: Target;
  readonly #outputDir: string | null;
  #hasTrained = false;

  constructor(program: Program, whatIfs: WhatIfs, target: Target, outputDir: string | null) {
    this.#target = target;
    this.#program = program;
    this.#request = { whatIfs, mayTrain: true };
    this.#outputDir = outputDir;
  }

  async trace(setting: TraceOrder): Promise<Outcome> {
    const scratch = mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-plan-'));
    try {
      return await this.#traceIn(scratch, setting);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }

  async #traceIn(scratch: string, setting: TraceOrder): Promise<Outcome> {
    const settings = newDryRun(this.#outputDir ?? scratch, setting);
    const log = path.join(scratch, 'stderr');
    const request = { ...this.#request, whatIfs: whatIfsOf(this.#request.whatIfs, setting) };
    const end = await runDry(fillIn(this.#program, setting), settings, request, scratch, log);
    if (end.signal && INTERRUPTS.includes(end.signal)) throw new Interrupted(end.signal);

    const files = readdirSync(scratch)
      .filter((name) => name.endsWith('.json'))
      .map((name) => path.join(scratch, name));
    const notesByFile = new Map(
      files.map((file): [string, ScriptNotes] => [file, JSON.parse(readFileSync(file, 'utf8'))]),
    );
    const aside = [...notesByFile.values()].some(({ skippedSave }) => skippedSave) ? SKIPPED_SAVE : '';
    const failed = (what: string): string => describeFailure(what, readFileSync(log, 'utf8')) + aside;
    for (const { missingRule } of notesByFile.values()) if (missingRule) throw new InputError(missingRule);
    const traces = captureFolders(settings).flatMap((folder) => {
      const profile = openProfile(folder);
      const { pid = 0, threadId = 0 } = profile.recording?.run ?? {};
      const notes = notesByFile.get(notesFile(scratch, pid, threadId));
      if (!notes || !snapshotLabelled(profile, 'exit') || !snapshotLabelled(profile, 'peak')) return [];
      const trace = {
        ...scriptTrace(setting, profile, notes, this.#target),
        folder: this.#outputDir === null ? null : folder,
      };
      return [{ trace, notes, steps: profile.steps }];
    });
    const [main] = traces.sort((a, b) => b.trace.peakBytes - a.trace.peakBytes);

    const endedWell = end.exitCode === 0;
    if (!endedWell && (main?.trace.updates ?? 0) < STEADY_UPDATES) return { failure: failed(describeEnd(end)) };
    if (!main) return { failure: failed('nothing was traced: the script made no tensor with TF.js') };
    const { trace, notes, steps } = main;
    if (this.#hasTrained && trace.updates === 0) return { failure: failed('the script took no training step') };
    const caught = failed('the script ended before its first step');
    if (steps === 0 && /Error\b/.test(caught)) return { failure: caught };
    if (notes.unapplied) throw new InputError(notes.unapplied);
    this.#hasTrained ||= trace.updates > 0;
    this.#request.mayTrain = this.#hasTrained;
    if (!endedWell) trace.warnings.push(`After it had trained, ${failed(describeEnd(end))}. The rest was not traced.`);
    if (steps === 0 && !notes.wasSaving)
      trace.warnings.push(
        'No training step and no prediction was found, so this is the peak of whatever else the script did.',
      );
    if (traces.length > 1)
      trace.warnings.push(`${traces.length} processes or workers made tensors. This is the plan of the largest alone.`);
    return trace;
  }
}
