import type { Labels } from '../activity/labels.js';
import type { Steps } from '../activity/steps.js';
import type { FastPath } from '../fast-path.js';
import type { NonTensorGrowth } from '../leaks/non-tensor-growth.js';
import type { FailureWatch } from '../oom/failure-watch.js';
import type { Feed } from '../repeats/feed.js';
import type { RepeatParts } from '../repeats/parts.js';
import type { SyncedPatches } from './synced-patches.js';

/** What the hooks tell of TF.js's calls. */
export interface HookParts extends Omit<RepeatParts, 'recorder'> {
  patches: SyncedPatches;
  fastPath: FastPath;
  feed: Feed;
  labels: Labels;
  steps: Steps;
  nonTensors: NonTensorGrowth;
  failures: FailureWatch;
}
