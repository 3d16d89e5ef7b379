// Where the captures of a plan go, for `report` and `diff`.
import { copyFileSync, existsSync } from 'node:fs';
import path from 'node:path';
import { focusOf } from '../../core/plan/make-plan.js';
import type { Plan, TraceOrder } from '../../core/plan/plan.js';
import { CAPTURE_FILE, HTML_FILE, newRun, TEXT_FILE } from '../output/run-folder.js';
import type { RunSettings } from '../settings.js';

export function newDryRun(outputDir: string, { batch, size, withSaver }: TraceOrder): RunSettings {
  const name = [
    batch === null ? [] : `batch-${batch}`,
    size === null ? [] : `size-${size}`,
    withSaver ? 'save-memory' : [],
  ]
    .flat()
    .join('-');
  return { ...newRun(path.join(outputDir, name || 'as-written'), undefined), printsSummary: false, planned: true };
}

/** Copies the run of the answer into the output folder itself, so that `report` opens it there. */
export function keepAnswer(plan: Plan, outputDir: string): void {
  const { folder } = focusOf(plan.points);
  if (folder === null) return;
  newRun(outputDir, undefined);
  for (const name of [CAPTURE_FILE, TEXT_FILE, HTML_FILE]) {
    if (existsSync(path.join(folder, name))) copyFileSync(path.join(folder, name), path.join(outputDir, name));
  }
}
