// The DevTools protocol over a pair of pipes: JSON messages, each ended by a zero byte.
import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';

interface Message {
  id?: number;
  sessionId?: string;
  method?: string;
  params?: unknown;
  result?: unknown;
}

/** A larger message is dropped unread. Only a page that logs or sends an enormous string makes one. */
const MAX_MESSAGE_LENGTH = 64 * 1024 ** 2;

/** The browser itself, or one of its tabs, frames or workers. It emits the protocol's events by their names. */
export class DevToolsSession extends EventEmitter {
  readonly #write: (message: Message) => void;
  readonly #waiting = new Map<number, (result: unknown) => void>();
  #lastId = 0;
  #isClosed = false;

  constructor(write: (message: Message) => void) {
    super();
    this.#write = write;
  }

  /** Gives null where the command is refused or the target has gone, which a page can bring about at any time. */
  send<Result = object>(method: string, params: object = {}): Promise<Result | null> {
    if (this.#isClosed) return Promise.resolve(null);
    const id = ++this.#lastId;
    this.#write({ id, method, params });
    return new Promise((resolve) => this.#waiting.set(id, resolve as (result: unknown) => void));
  }

  receive({ id, method, params, result }: Message): void {
    if (id === undefined) {
      this.emit(method ?? '', params);
      return;
    }
    this.#waiting.get(id)?.(result ?? null);
    this.#waiting.delete(id);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    for (const resolve of this.#waiting.values()) resolve(null);
    this.emit('closed');
  }
}

export class DevToolsPipe {
  readonly browser: DevToolsSession;
  readonly #toBrowser: Writable;
  readonly #sessions = new Map<string | undefined, DevToolsSession>();
  /** The start of a message that has yet to end, or null while one that is too large goes by. */
  #partial: string | null = '';

  constructor(toBrowser: Writable, fromBrowser: Readable) {
    this.#toBrowser = toBrowser;
    this.browser = this.open(undefined);
    // A broken pipe is reported as the close that follows it.
    for (const pipe of [toBrowser, fromBrowser]) pipe.on('error', () => {});
    fromBrowser.setEncoding('utf8').on('data', (text: string) => this.#take(text));
    fromBrowser.on('close', () => {
      for (const sessionId of [...this.#sessions.keys()]) this.close(sessionId);
    });
  }

  open(sessionId: string | undefined): DevToolsSession {
    const write = (message: Message): void => {
      this.#toBrowser.write(`${JSON.stringify({ ...message, sessionId })}\0`);
    };
    const session = new DevToolsSession(write);
    this.#sessions.set(sessionId, session);
    return session;
  }

  close(sessionId: string | undefined): void {
    this.#sessions.get(sessionId)?.close();
    this.#sessions.delete(sessionId);
  }

  #take(text: string): void {
    for (const [at, piece] of text.split('\0').entries()) {
      if (at > 0) {
        const message: Message | null = this.#partial === null ? null : JSON.parse(this.#partial);
        this.#partial = '';
        if (message) this.#sessions.get(message.sessionId)?.receive(message);
      }
      if (this.#partial !== null)
        this.#partial = this.#partial.length > MAX_MESSAGE_LENGTH ? null : this.#partial + piece;
    }
  }
}
