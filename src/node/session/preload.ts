// Loaded first into every Node process and worker that `tfjs-memlab run` starts.
import { keepOwnReports } from '../../probes/death-watch.js';
import { handOverToChildren } from '../handover/child-hooks.js';
import { loadProfiler } from '../load.js';
import { inheritedSettings } from '../settings.js';
import type * as Session from './session.js';

const settings = inheritedSettings();
// A `plan` inside this run has a preload of its own.
if (settings && !settings.planned) {
  handOverToChildren();
  keepOwnReports();
  loadProfiler<typeof Session>().joinRun(settings);
}
