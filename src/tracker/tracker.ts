import { formatCount } from '../core/units.js';
import { Patches } from '../tfjs/patches.js';
import type { Engine } from '../tfjs/types.js';
import { Labels } from './activity/labels.js';
import { Births } from './activity/lifetimes.js';
import { Calls } from './activity/ops.js';
import { Steps } from './activity/steps.js';
import { Buffers } from './buffers/buffers.js';
import { Stamps } from './buffers/data-id-map.js';
import { ClassDiscovery } from './hooks/class-discovery.js';
import { hookEngine } from './hooks/engine.js';
import { hookGradients } from './hooks/gradients.js';
import { GraphHooks } from './hooks/graphs.js';
import { LayerHooks } from './hooks/layers.js';
import { OptimizerHooks } from './hooks/optimizers.js';
import type { TrackerHost } from './host.js';
import { LeakWatch } from './leaks/leak-watch.js';
import { Ledger } from './ledger/ledger.js';
import { FailureWatch } from './oom/failure-watch.js';
import { Recorder } from './recording/recorder.js';
import { Cursor } from './repeats/cursor.js';
import { Feed } from './repeats/feed.js';
import { Repeats } from './repeats/repeats.js';
import { Origins } from './stacks/origins.js';

/** Watches one TF.js engine and tells its host what it sees. Its parts reach each other through it. */
export class Tracker {
  readonly host: TrackerHost;
  readonly engine: Engine;
  readonly patches = new Patches(
    (error) => this.fault(error),
    () => this.repeats.interrupt(),
  );
  readonly cursor = new Cursor();
  readonly repeats = new Repeats(this);
  readonly feed = new Feed(this);
  readonly ledger = new Ledger();
  readonly origins: Origins;
  readonly births: Births;
  readonly buffers: Buffers;
  readonly calls = new Calls(this);
  readonly labels = new Labels(this);
  readonly steps = new Steps(this);
  readonly recorder: Recorder;
  readonly layers = new LayerHooks(this);
  readonly optimizers = new OptimizerHooks(this);
  readonly graphs = new GraphHooks(this);
  readonly classes = new ClassDiscovery(this);
  readonly leaks: LeakWatch;
  readonly failures: FailureWatch;
  readonly tensorsBefore: number;
  readonly #marked = this.feed.define(() => this.steps.mark());

  /** Starts tracking. The engine may still be loading. */
  constructor(engine: Engine, host: TrackerHost) {
    const stamps = new Stamps();
    this.patches.onUndo(() => stamps.release());
    this.patches.onUndo(() => this.cursor.halt());
    this.host = host;
    this.engine = engine;
    this.origins = new Origins(host, this.repeats);
    this.births = new Births(this);
    this.buffers = new Buffers(this, stamps);
    this.recorder = new Recorder(this);
    this.leaks = new LeakWatch(this);
    this.failures = new FailureWatch(this);
    this.tensorsBefore = engine.state.numTensors;
    this.patches.guard(() => this.#attach());
  }

  markStep(): void {
    this.feed.send(this.#marked, null);
  }

  /** For a timer: writes what a program that has gone idle did last. Says whether it is still repeating its steps. */
  idle(): boolean {
    const isRepeating = this.patches.shield(() => {
      const wasFollowing = this.repeats.follower !== null;
      if (this.repeats.isBusy()) return wasFollowing;
      // A step that was caught up on only now seems to have finished its work just now.
      if (wasFollowing) this.steps.end();
      else this.steps.endIfIdle();
      if (this.steps.done === null) this.recorder.catchUp();
      this.leaks.idle();
      return false;
    });
    return isRepeating ?? false;
  }

  /** Writes the last records, and takes every hook off. */
  stop(): void {
    this.patches.guard(() => {
      this.steps.end();
      this.recorder.finish();
      this.leaks.finish();
      const unseen = this.tensorsBefore - this.births.adopted.tensors;
      if (unseen <= 0) return;
      const message = `Tracking began late: the figures leave out ${formatCount(unseen, 'older tensor')} that no op has used since.`;
      this.host.emit({ type: 'warning', message });
    });
    this.patches.undo();
  }

  fault(error: unknown): void {
    if (!this.patches.active) return;
    this.patches.undo();
    this.host.onFault(error);
  }

  #attach(): void {
    const { engine } = this;
    hookEngine(engine, this);
    hookGradients(engine, this);
    this.leaks.watchEngine(engine);
    this.failures.watchEngine(engine);
    for (const variable of Object.values(engine.state.registeredVariables)) this.births.entryOf(variable);
    this.classes.start();
  }
}
