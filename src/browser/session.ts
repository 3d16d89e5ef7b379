import { messageOf } from '../core/input-error.js';
import type { CaptureRecord } from '../core/records.js';
import { isSupportedEngine, whenEngineLoads } from '../tfjs/engine-watch.js';
import type { Engine } from '../tfjs/types.js';
import type { Heap } from '../tracker/host.js';
import { Tracker } from '../tracker/tracker.js';
import { pageHost, pageProbe } from './host/page-host.js';
import type { DriverCall } from './protocol.js';

export interface SessionOptions {
  thorough: boolean;
  heap?: Heap;
  emit(record: CaptureRecord): void;
  onEngine?(): void;
  /** Called a few times a second, for as long as the page yields. */
  onIdle?(): void;
  /** Recording has stopped, and the page goes on. */
  onFailure(cause: string): void;
}

/** What the driver's script keeps at DRIVEN_SLOT. An app may have another version of this package, so it only grows. */
export interface Driven extends Record<DriverCall, () => void> {
  session: { tracker: Pick<Tracker, 'markStep' | 'snapshot' | 'nameTensor'> | null };
}

const IDLE_CHECK_MS = 250;

/** The profiling of one page, frame or worker. It begins when TF.js loads. */
export class PageSession {
  /** Null until TF.js has loaded. */
  tracker: Tracker | null = null;
  readonly #options: SessionOptions;
  readonly #stopWaiting: () => void;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(options: SessionOptions) {
    this.#options = options;
    this.#stopWaiting = whenEngineLoads((engine) => {
      try {
        this.#attach(engine);
      } catch (error) {
        this.#onFault(error);
      }
    });
  }

  stop(): void {
    this.#stopWaiting();
    clearInterval(this.#timer);
    this.tracker?.stop();
  }

  readonly #onFault = (error: unknown): void => {
    clearInterval(this.#timer);
    this.#options.onFailure(`a fault in the profiler (${messageOf(error)})`);
  };

  #attach(engine: Engine): void {
    const { thorough, heap, emit, onEngine, onIdle, onFailure } = this.#options;
    onEngine?.();
    if (!isSupportedEngine(engine)) {
      onFailure('this version of TF.js cannot be profiled: it takes 3.0 or later');
      return;
    }
    const host = pageHost({ emit, probe: pageProbe(), thorough, onFault: this.#onFault, heap });
    const tracker = new Tracker(engine, host);
    this.tracker = tracker;
    this.#timer = setInterval(() => {
      tracker.idle();
      onIdle?.();
    }, IDLE_CHECK_MS);
  }
}
