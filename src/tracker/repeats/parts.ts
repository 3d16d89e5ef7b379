import type { Engine } from '../../tfjs/types.js';
import type { Lifetimes } from '../activity/lifetimes.js';
import type { Listeners } from '../activity/listener.js';
import type { Ops } from '../activity/ops.js';
import type { ActivityState } from '../activity/state.js';
import type { Buffers } from '../buffers/buffers.js';
import type { DataIdMap } from '../buffers/data-id-map.js';
import type { TrackerHost } from '../host.js';
import type { LeakWatch } from '../leaks/leak-watch.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Recorder } from '../recording/recorder.js';
import type { Origins } from '../stacks/origins.js';
import type { Cursor } from './cursor.js';
import type { Handlers } from './handlers.js';

/** What the fast path stands in for while steps repeat, and brings up to date afterwards. */
export interface RepeatParts {
  engine: Engine;
  host: TrackerHost;
  origins: Origins;
  ledger: Ledger;
  dataIds: DataIdMap;
  buffers: Buffers;
  state: ActivityState;
  ops: Ops;
  lifetimes: Lifetimes;
  listeners: Listeners;
  recorder: Recorder;
  leaks: LeakWatch;
  cursor: Cursor;
  handlers: Handlers;
}
