import { appendFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { scalarEvents } from '../../../reporters/exports/tensorboard.js';
import { encodeEvents, encodeFileHeader } from '../../../reporters/exports/tensorboard-records.js';
import type { Profile } from '../../core/profile.js';
import { EVENTS_SUFFIX } from './run-folder.js';

/** For this long, a run with no steps is assumed to be loading its model. */
const WAIT_FOR_STEPS_MS = 10_000;

/** A run's TensorBoard events. They are drawn from the timeline now and then, so a step costs nothing. */
export class EventFile {
  #lastStep = 0;
  #holds: 'samples' | 'steps' | null = null;

  append(dir: string, { steps, recording }: Profile, isLast: boolean): void {
    if (!recording || (steps === 0 && !isLast && (recording.timeline.at(-1)?.timeMs ?? 0) < WAIT_FOR_STEPS_MS)) return;
    const { startedAt, runId } = recording.run;
    const seconds = Math.floor(Date.parse(startedAt) / 1000);
    const fileOf = (holds: string): string =>
      path.join(dir, `events.out.tfevents.${seconds}.${runId}.${holds}${EVENTS_SUFFIX}`);
    const holds = steps > 0 ? 'steps' : 'samples';
    const file = fileOf(holds);
    if (holds !== this.#holds || !existsSync(file)) {
      // Samples and steps share one axis, so steps replace them. After a kill, the file is written again from the capture.
      for (const earlier of ['samples', 'steps']) rmSync(fileOf(earlier), { force: true });
      if (!existsSync(dir)) mkdirSync(dir);
      writeFileSync(file, encodeFileHeader(seconds));
      this.#holds = holds;
      this.#lastStep = 0;
    }
    const events = scalarEvents(recording, this.#lastStep);
    appendFileSync(file, encodeEvents(events));
    this.#lastStep = events.at(-1)?.step ?? this.#lastStep;
  }
}
