import { once } from 'node:events';
import { BINDING, DRIVEN_SLOT, type DriverCall, INJECTED_URL } from '../../browser/protocol.js';
import type { DevToolsSession } from './devtools-pipe.js';
import { within } from './within.js';

export interface TargetInfo {
  targetId: string;
  type: string;
  url: string;
}

interface Paused {
  callFrames: { location: { scriptId: string } }[];
}

const DOCUMENTS = ['page', 'iframe'];
const WORKERS = ['worker', 'shared_worker', 'service_worker'];
export const AUTO_ATTACH = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true };
/** A script cannot be paused while it waits for the GPU, as in a long `dataSync()`. */
const PAUSE_MS = 10_000;

/** A tab, a frame in a process of its own, or a worker. */
export class Target {
  readonly session: DevToolsSession;
  readonly info: TargetInfo;
  readonly #ownScripts = new Set<string>();
  /** What the next pause is held for. */
  #holds: Promise<unknown>[] = [];
  #onPause: (() => Promise<void>) | null = null;
  #lastCall: Promise<unknown> = Promise.resolve();

  constructor(session: DevToolsSession, info: TargetInfo) {
    this.session = session;
    this.info = info;
    session.on('Debugger.scriptParsed', ({ scriptId, url }) => url === INJECTED_URL && this.#ownScripts.add(scriptId));
    session.on('Debugger.paused', (paused: Paused) => void this.#paused(paused));
  }

  get isWorker(): boolean {
    return WORKERS.includes(this.info.type);
  }

  /** Puts `source` ahead of the target's own scripts, and lets it start. */
  async inject(source: string): Promise<void> {
    const commands: [string, object?][] = [];
    if (this.isWorker || DOCUMENTS.includes(this.info.type)) {
      commands.push(
        ['Runtime.enable'],
        ['Runtime.addBinding', { name: BINDING }],
        // It is enabled now because a script that never yields would not let it be later.
        ['Debugger.enable', { maxScriptsCacheSize: 0 }],
        ['Log.enable'],
        ['Target.setAutoAttach', AUTO_ATTACH],
      );
    }
    if (this.isWorker) commands.push(['Runtime.evaluate', { expression: source }]);
    if (DOCUMENTS.includes(this.info.type)) {
      commands.push(['Page.enable'], ['Page.addScriptToEvaluateOnNewDocument', { source, runImmediately: true }]);
    }
    commands.push(['Runtime.runIfWaitingForDebugger']);
    // They are run in order, but a target that is waiting answers some of them only once it has started.
    await Promise.all(commands.map(([method, params]) => this.session.send(method, params)));
  }

  /** Keeps the target at its next `debugger` statement until `work` is done. */
  hold(work: Promise<unknown>): void {
    this.#holds.push(work);
  }

  /** Calls the tracker of each context, even in a loop that never yields. */
  call(method: DriverCall, contextIds: number[]): Promise<unknown> {
    if (contextIds.length > 0) this.#lastCall = this.#lastCall.then(() => this.#callPaused(method, contextIds));
    return this.#lastCall;
  }

  async #callPaused(method: DriverCall, contextIds: number[]): Promise<void> {
    const { session } = this;
    const expression = `globalThis[Symbol.for(${JSON.stringify(DRIVEN_SLOT.description)})].${method}()`;
    const called = new Promise<void>((resolve) => {
      this.#onPause = async () => {
        await Promise.all(contextIds.map((contextId) => session.send('Runtime.evaluate', { expression, contextId })));
        resolve();
      };
    });
    const stopListening = new AbortController();
    const closed = once(session, 'closed', stopListening).catch(() => {});
    this.#askForPause();
    await within(PAUSE_MS, Promise.race([called, closed]));
    stopListening.abort();
    this.#onPause = null;
  }

  #askForPause(): void {
    void this.session.send('Debugger.pause');
    // An idle target pauses only when it next runs something.
    void this.session.send('Runtime.evaluate', { expression: '(() => {})()' });
  }

  /** Every pause is ended, the page's own `debugger` statements too. */
  async #paused({ callFrames: [top] }: Paused): Promise<void> {
    await Promise.all(this.#holds.splice(0));
    // The tracker cannot be called in the middle of its own work.
    const work = top && this.#ownScripts.has(top.location.scriptId) ? null : this.#onPause;
    if (work) this.#onPause = null;
    await work?.();
    await this.session.send('Debugger.resume');
    if (this.#onPause) this.#askForPause();
  }
}
