import type { ScriptNotes, WhatIfs } from '../core/plan/plan.js';
import { formatSite, type Site } from '../core/source-lines.js';
import { Patches } from '../tfjs/patches.js';
import type { Tracker } from '../tracker/tracker.js';
import { watchFacts } from './facts.js';
import { whenModelIsMade } from './model-classes.js';
import { PoolWatch } from './pool-watch.js';
import { watchReads } from './read-watch.js';
import { type FitListener, shortenFits } from './short-fit.js';
import { SteadyWatch } from './steady-watch.js';
import { applyWhatIfs } from './what-ifs.js';

export interface ScriptRequest {
  whatIfs: WhatIfs;
  /** False where an earlier trace of the script found no training. */
  mayTrain: boolean;
}

/** What the watch needs of the script's process. */
export interface ScriptProcess {
  cwd: string;
  /** The script's card would take its pool bit by bit. */
  cardPoolGrows: boolean;
  /** Ends the program. */
  stop(): void;
  /** Called once, where the script is to go on though its model was not written. */
  beforeSkippingSave(): void;
}

const MAX_NAMED_READS = 3;

/** Cuts a script's run short, and watches it. Returns a function that gives the notes so far. */
export function watchScript(
  tracker: Tracker,
  request: ScriptRequest,
  { cwd, cardPoolGrows, stop, beforeSkippingSave }: ScriptProcess,
): () => ScriptNotes {
  const { engine } = tracker;
  // These outlast the tracker, so that made-up weights are never saved.
  const patches = new Patches(stop);
  patches.wrap(engine, 'startScope', () => void (tracker.hasEnded && stop()));
  const warnings = new Map<string, string>();
  const warn = (topic: string, message: string): void => void warnings.set(topic, message);
  const reads = new Set<string>();
  const facts = watchFacts(tracker, new PoolWatch(request.whatIfs, cardPoolGrows));
  const steady = new SteadyWatch(tracker, { stop, warn }, request.mayTrain);
  const unapplied = applyWhatIfs(tracker, patches, request.whatIfs);
  let fit: ScriptNotes['fit'] = null;
  let wasSaving = false;
  let skippedSave = false;

  const listener: FitListener = {
    begin(batch, samples) {
      // The fit with the largest batches stands for the script, and not a warm-up before it.
      const largest = fit ? Math.min(fit.batch, fit.samples) : 0;
      if (batch !== null && samples !== null && Math.min(batch, samples) > largest) fit = { batch, samples };
      return steady.beginFit();
    },
    sawUnlikeBatches: () => steady.sawUnlikeSteps(),
  };
  let hasTrained = false;
  tracker.listen({
    passBeginning(trains) {
      hasTrained ||= trains;
    },
  });
  const hookSave = (prototype: object): void =>
    patches.replace(prototype as { save(): Promise<object> }, 'save', () => () => {
      if (hasTrained || tracker.hasEnded) {
        wasSaving = true;
        stop();
      }
      if (!skippedSave) beforeSkippingSave();
      skippedSave = true;
      warn('save', 'The script saves before it trains. The dry run wrote no model there, and went on.');
      return Promise.resolve({ modelArtifactsInfo: { dateSaved: new Date(), modelTopologyType: 'JSON' } });
    });
  whenModelIsMade('graph', patches, hookSave);
  whenModelIsMade('layers', patches, (prototype) => {
    hookSave(prototype);
    shortenFits(prototype, engine, patches, listener);
  });
  watchReads(tracker, patches, (site: Site) => reads.size < MAX_NAMED_READS && reads.add(formatSite(site, cwd)));

  return () => {
    if (reads.size > 0) {
      const message = `The script reads tensor values (${[...reads].join(', ')}). A dry run makes them up, so its branches may differ from a real run's.`;
      warn('reads', message);
    }
    return {
      facts,
      fit,
      wasSaving,
      skippedSave,
      warnings: [...warnings.values()],
      missingRule: null,
      unapplied: unapplied(),
    };
  };
}
