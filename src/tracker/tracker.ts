import { formatCount } from '../core/units.js';
import { Births } from './births.js';
import { Buffers } from './buffers.js';
import { Calls } from './calls.js';
import { ClassDiscovery } from './class-discovery.js';
import { hookEngine } from './engine-hooks.js';
import { FailureWatch } from './failure-watch.js';
import { Feed } from './feed.js';
import { hookGradients } from './gradient-hooks.js';
import { GraphHooks } from './graph-hooks.js';
import type { TrackerHost } from './host.js';
import { Labels } from './labels.js';
import { LayerHooks } from './layer-hooks.js';
import { LeakWatch } from './leak-watch.js';
import { Ledger } from './ledger.js';
import { OptimizerHooks } from './optimizer-hooks.js';
import { Origins } from './origins.js';
import { Patches } from './patches.js';
import { Recorder } from './recorder.js';
import { Cursor } from './repeats/cursor.js';
import { Repeats } from './repeats/repeats.js';
import { Stamps } from './stamps.js';
import { Steps } from './steps.js';
import type { Engine } from './tfjs-types.js';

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
