import { deferralOf } from '../tfjs/deferral.js';
import type { Engine, Tensor } from '../tfjs/types.js';
import { Labels } from './activity/labels.js';
import { Lifetimes } from './activity/lifetimes.js';
import { addListener, noListeners } from './activity/listener.js';
import { Ops } from './activity/ops.js';
import { ActivityState } from './activity/state.js';
import { Steps } from './activity/steps.js';
import { Buffers } from './buffers/buffers.js';
import { DataIdMap } from './buffers/data-id-map.js';
import { Hooks } from './hooks/hooks.js';
import type { HookParts } from './hooks/parts.js';
import { SyncedPatches } from './hooks/synced-patches.js';
import type { TrackerHost } from './host.js';
import { LeakWatch } from './leaks/leak-watch.js';
import { NonTensorGrowth } from './leaks/non-tensor-growth.js';
import { Ledger } from './ledger/ledger.js';
import { FailureWatch } from './oom/failure-watch.js';
import { Recorder } from './recording/recorder.js';
import { SaverLog } from './recording/saver-log.js';
import { Cursor } from './repeats/cursor.js';
import { Feed } from './repeats/feed.js';
import { Handlers } from './repeats/handlers.js';
import { Mode } from './repeats/mode.js';
import { Repeats } from './repeats/repeats.js';
import { SavingsWatch } from './savings/savings-watch.js';
import { Origins } from './stacks/origins.js';

export interface Parts extends HookParts {
  recorder: Recorder;
  repeats: Repeats;
  hooks: Hooks;
}

/** Builds a tracker's parts from the lowest folder up, and gives each the ones that it uses. It patches nothing yet. */
export function assemble(engine: Engine, host: TrackerHost, onFault: (error: unknown) => void): Parts {
  const cursor = new Cursor();
  const fastPath = new Mode(cursor);
  const origins = new Origins(host);
  const ledger = new Ledger();
  const dataIds = new DataIdMap();
  const buffers = new Buffers({ engine, ledger, dataIds, onNewBackend: (backend) => hooks.attachBackend(backend) });

  const listeners = noListeners();
  const deferral = deferralOf(engine);
  const state = new ActivityState(deferral);
  const labels = new Labels(ledger, state);
  const steps = new Steps({ engine, host, ledger, state, labels, listeners });
  const ops = new Ops({ host, fastPath, origins, ledger, state, steps, listeners });
  const lifetimes = new Lifetimes({ engine, fastPath, origins, ledger, buffers, state, labels, steps, ops, listeners });

  const recorder = new Recorder({ host, fastPath, origins, ledger, state, listeners });
  const nonTensors = new NonTensorGrowth({ engine, host, fastPath, origins, ledger });
  const onSample = (tensor: Tensor): void => hooks.hookReadsOf(tensor);
  const leaks = new LeakWatch({ engine, host, fastPath, origins, ledger, state, labels, ops, nonTensors, onSample });
  const savings = new SavingsWatch({ engine, host, ledger, dataIds, state, tidies: ops.tidies });
  const failureParts = { engine, host, fastPath, origins, ledger, buffers, state, steps, ops };
  const failures = new FailureWatch({ ...failureParts, recorder, savings });
  const saverLog = new SaverLog(host, ledger, deferral);
  for (const listener of [recorder, saverLog, leaks, leaks.marks, savings, failures]) addListener(listeners, listener);

  const handlers = new Handlers((entry) => lifetimes.read(entry));
  const tracked = { engine, host, origins, ledger, dataIds, buffers, state, ops, lifetimes, listeners, leaks };
  const repeatParts = { ...tracked, recorder, cursor, handlers };
  const repeats = new Repeats(repeatParts, fastPath);
  const patches = new SyncedPatches(onFault, fastPath);
  const feed = new Feed(repeatParts, patches, fastPath, repeats);
  patches.onUndo(() => dataIds.release());
  patches.onUndo(() => cursor.halt());

  const hookParts = { ...tracked, cursor, handlers, patches, fastPath, feed, labels, steps, nonTensors, failures };
  const hooks: Hooks = new Hooks(hookParts);
  return { ...hookParts, recorder, repeats, hooks };
}
