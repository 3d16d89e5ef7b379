import type { DriverCall, MessageKind } from '../../browser/protocol.js';
import type { RunEnd } from '../../core/records.js';
import type { Browser } from './browser-process.js';
import type { DevToolsSession } from './devtools-pipe.js';
import { FINISHED, failedWith } from './endings.js';
import type { PageCaptures, Sender } from './page-captures.js';
import { AUTO_ATTACH, Target, type TargetInfo } from './target.js';

export interface DriverOptions {
  /** The script to put into every page, frame and worker. */
  source: string;
  captures: PageCaptures;
  /** Called for each target before it starts. */
  onTarget(target: Target): void;
  /** Called when TF.js loads, and whenever it has done some work. */
  onTfjs(): void;
  /** May be called more than once. The first call counts. */
  onEnd(end: RunEnd): void;
  onLoadFailure(cause: string): void;
}

interface Context {
  id: number;
  origin: string;
  auxData?: { frameId?: string };
}

/** A target, its JavaScript contexts, and those of them that have loaded TF.js. */
interface Attached {
  target: Target;
  parent: DevToolsSession;
  contexts: Map<number, Context>;
  senders: Map<number, Sender>;
}

/** Follows the browser's tabs, frames and workers, and takes what the tracker in each sends. */
export class PageDriver {
  readonly #browser: Browser;
  readonly #options: DriverOptions;
  readonly #attached = new Set<Attached>();
  #tab: Target | null = null;
  #url = '';
  #hasLoaded = false;

  constructor(browser: Browser, options: DriverOptions) {
    this.#browser = browser;
    this.#options = options;
  }

  /** Opens `url` in the browser's first tab. */
  open(url: string): void {
    const { browser } = this.#browser.pipe;
    this.#url = url;
    this.#adoptChildren(browser);
    browser.on('closed', () => this.#options.onEnd(failedWith('the browser ended unexpectedly')));
    void browser.send('Target.setAutoAttach', AUTO_ATTACH);
  }

  /** Has every tracker write its last records, and ends each capture with `end`. */
  async stop(end: RunEnd): Promise<void> {
    const all = [...this.#attached];
    await Promise.all(all.map((attached) => this.#call(attached, 'stop')));
    for (const attached of all) this.#endContexts(attached, end);
  }

  #adoptChildren(parent: DevToolsSession): void {
    const { pipe } = this.#browser;
    parent.on('Target.attachedToTarget', ({ sessionId, targetInfo }: { sessionId: string; targetInfo: TargetInfo }) => {
      const session = pipe.open(sessionId);
      const isKnown = [...this.#attached].some(({ target }) => target.info.targetId === targetInfo.targetId);
      // A service worker is offered both by its page and by the browser, and would send everything twice.
      if (isKnown) void session.send('Runtime.runIfWaitingForDebugger');
      else void this.#attach(new Target(session, targetInfo), parent, sessionId);
    });
    parent.on('Target.detachedFromTarget', ({ sessionId }) => pipe.close(sessionId));
  }

  async #attach(target: Target, parent: DevToolsSession, sessionId: string): Promise<void> {
    const { session, info } = target;
    const attached: Attached = { target, parent, contexts: new Map(), senders: new Map() };
    const isFirstTab = info.type === 'page' && this.#tab === null;
    if (isFirstTab) this.#tab = target;
    this.#attached.add(attached);
    this.#adoptChildren(session);
    parent.setMaxListeners(0).once('closed', () => this.#browser.pipe.close(sessionId));
    session.on('Runtime.executionContextCreated', ({ context }) => attached.contexts.set(context.id, context));
    session.on('Runtime.executionContextDestroyed', ({ executionContextId: id }) =>
      this.#endContext(attached, id, FINISHED),
    );
    session.on('Runtime.executionContextsCleared', () => this.#endContexts(attached, FINISHED));
    session.on('Runtime.bindingCalled', ({ executionContextId: id, payload }) => this.#take(attached, id, payload));
    session.on('Inspector.targetCrashed', () => this.#crashed(attached));
    session.on('closed', () => this.#detached(attached));
    this.#options.onTarget(target);
    await target.inject(this.#options.source);
    if (!isFirstTab) return;
    const { errorText } = (await session.send<{ errorText?: string }>('Page.navigate', { url: this.#url })) ?? {};
    if (errorText) this.#options.onLoadFailure(errorText);
  }

  #take(attached: Attached, id: number, message: string): void {
    const { captures, onTfjs } = this.#options;
    const space = message.indexOf(' ');
    const text = message.slice(space + 1);
    const sender = attached.senders.get(id);
    switch (message.slice(0, space) as MessageKind) {
      case 'status':
        if (attached.target !== this.#tab || this.#hasLoaded) break;
        this.#hasLoaded = true;
        if (Number(text) >= 400) this.#options.onLoadFailure(`the server answered ${Number(text)}`);
        break;
      case 'engine':
        if (!sender) this.#beginContext(attached, id, text);
        onTfjs();
        break;
      case 'records':
        if (sender) captures.add(sender, text);
        onTfjs();
        break;
      case 'fault':
        if (sender) captures.fail(sender, text);
        break;
      case 'checkpoint-workers':
        attached.target.hold(Promise.all(this.#workersOf(attached).map((worker) => this.#call(worker, 'checkpoint'))));
        break;
      case 'close':
        void this.#close(attached);
    }
  }

  #beginContext({ target, contexts, senders }: Attached, id: number, address: string): void {
    const { origin = '', auxData } = contexts.get(id) ?? {};
    const isTop = target.info.type === 'page' && auxData?.frameId === target.info.targetId;
    const sender: Sender = {
      browser: this.#browser.product,
      context: target.isWorker ? 'worker' : isTop ? 'page' : 'frame',
      address: address.slice(0, 500),
      // A worker gives its whole address for its origin, and a sandboxed frame gives none.
      origin: [origin, address, this.#url].map(originOf).find((found) => found !== 'null') ?? '',
    };
    senders.set(id, sender);
    this.#options.captures.begin(sender);
  }

  #endContext({ contexts, senders }: Attached, id: number, end: RunEnd): void {
    const sender = senders.get(id);
    contexts.delete(id);
    senders.delete(id);
    if (sender) this.#options.captures.end(sender, end);
  }

  #endContexts(attached: Attached, end: RunEnd): void {
    for (const id of [...attached.contexts.keys()]) this.#endContext(attached, id, end);
  }

  #call({ target, senders }: Attached, method: DriverCall): Promise<unknown> {
    return target.call(method, [...senders.keys()]);
  }

  #workersOf({ target }: Attached): Attached[] {
    const children = [...this.#attached].filter((other) => other.parent === target.session && other.target.isWorker);
    return children.flatMap((child) => [child, ...this.#workersOf(child)]);
  }

  /** The first tab ends the run. A tab that it opened only closes. */
  async #close(attached: Attached): Promise<void> {
    const { target } = attached;
    if (target === this.#tab) return this.#options.onEnd(FINISHED);
    await Promise.all([attached, ...this.#workersOf(attached)].map((each) => this.#call(each, 'stop')));
    await this.#browser.pipe.browser.send('Target.closeTarget', { targetId: target.info.targetId });
  }

  #crashed(attached: Attached): void {
    // A worker that ends is announced as a crash too.
    if (attached.target.isWorker) return;
    const end = failedWith('the tab crashed, as it does when its JavaScript runs out of memory');
    for (const each of [attached, ...this.#workersOf(attached)]) this.#endContexts(each, end);
    this.#options.onEnd(end);
  }

  #detached(attached: Attached): void {
    this.#endContexts(attached, FINISHED);
    this.#attached.delete(attached);
    const hasTabs = [...this.#attached].some(({ target }) => target.info.type === 'page');
    if (!hasTabs) this.#options.onEnd(FINISHED);
  }
}

function originOf(address: string): string {
  return URL.canParse(address) ? new URL(address).origin : 'null';
}
