// Loaded first into every Node process and worker that `tfjs-memlab run` starts.
import { keepOwnReports } from '../../probes/death-watch.js';
import { reachChildren } from '../launch/child-hooks.js';
import { loadProfiler } from '../load.js';
import { inheritedSettings } from '../settings.js';

const settings = inheritedSettings();
// A `plan` inside this run has a preload of its own.
if (settings && !settings.planned) {
  reachChildren();
  keepOwnReports();
  loadProfiler().joinRun(settings);
}
