import type { ScriptNotes, WhatIfs } from '../core/plan/plan.js';
import { formatSite, type Site } from '../core/source-lines.js';
import { Patches } from '../tfjs/patches.js';
import type { Tracker } from '../tracker/tracker.js';
import { watchFacts } from './facts.js';
import { whenModelIsMade } from './model-classes.js';
import { watchReads } from './read-watch.js';
import { type FitListener, shortenFits } from './short-fit.js';
import { SteadyWatch } from './steady-watch.js';
import { applyWhatIfs } from './what-ifs.js';

export interface ScriptRequest {
  whatIfs: WhatIfs;
  /** False where an earlier trace of the script found no training. */
  mayTrain: boolean;
}

const MAX_NAMED_READS = 3;

/** Cuts a script's run short, and watches it. `stop` ends the program. Returns a function that gives the notes so far. */
export function watchScript(
  tracker: Tracker,
  request: ScriptRequest,
  cwd: string,
  stop: () => void,
): () => ScriptNotes {
  const { engine } = tracker;
  // These outlast the tracker, so that made-up weights are never saved.
  const patches = new Patches(stop);
  patches.wrap(engine, 'startScope', () => void (tracker.hasEnded && stop()));
  const warnings = new Map<string, string>();
  const warn = (topic: string, message: string): void => void warnings.set(topic, message);
  const reads = new Set<string>();
  const facts = watchFacts(tracker);
  const steady = new SteadyWatch(tracker, { stop, warn }, request.mayTrain);
  const unapplied = applyWhatIfs(tracker, patches, request.whatIfs);
  let fit: ScriptNotes['fit'] = null;
  let wasSaving = false;

  const listener: FitListener = {
    begin(batch, samples) {
      if (batch !== null && samples !== null) fit ??= { batch, samples };
      return steady.beginFit();
    },
    sawUnlikeBatches: () => steady.sawUnlikeSteps(),
  };
  const stopAtSave = (prototype: object): void =>
    patches.replace(prototype as { save(): void }, 'save', () => () => {
      wasSaving = true;
      stop();
    });
  whenModelIsMade('graph', patches, stopAtSave);
  whenModelIsMade('layers', patches, (prototype) => {
    stopAtSave(prototype);
    shortenFits(prototype, engine, patches, listener);
  });
  watchReads(tracker, patches, (site: Site) => reads.size < MAX_NAMED_READS && reads.add(formatSite(site, cwd)));

  return () => {
    if (reads.size > 0) {
      const message = `The script reads tensor values (${[...reads].join(', ')}). A dry run makes them up, so its branches may differ from a real run's.`;
      warn('reads', message);
    }
    return { facts, fit, wasSaving, warnings: [...warnings.values()], missingRule: null, unapplied: unapplied() };
  };
}
