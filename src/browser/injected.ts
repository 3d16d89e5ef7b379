// The script that the driver puts into each page, frame and worker, ahead of their own.
import type { CaptureRecord } from '../core/records.js';
import { CaptureEncoder } from '../formats/capture-encoder.js';
import { saveMemory } from '../saver/save-memory.js';
import { watchEndings } from './endings.js';
import { drivenHeap } from './host/driven-heap.js';
import { globals } from './host/globals.js';
import { BINDING, DRIVEN_SLOT, type InjectedSettings, type Send } from './protocol.js';
import { type Driven, PageSession } from './session.js';

declare const INJECTED_SETTINGS: InjectedSettings;

/** A call to the driver costs about 0.1 ms, so quick steps go several at a time. */
const SEND_EVERY_MS = 20;
/** The tab may not live to the next point. */
const URGENT: ReadonlySet<string> = new Set(['device', 'snapshot', 'oom', 'warning', 'growth']);
const { now } = Date;

/** Sends a capture's lines to the driver. */
class Outbox {
  readonly #send: Send;
  readonly #encoder = new CaptureEncoder();
  #lines = '';
  #sentMs = 0;

  constructor(send: Send) {
    this.#send = send;
  }

  add(record: CaptureRecord): void {
    this.#lines += this.#encoder.encode(record);
    if (record.type === 'point' ? now() - this.#sentMs >= SEND_EVERY_MS : URGENT.has(record.type)) this.flush();
  }

  flush(): void {
    if (this.#lines === '') return;
    this.#send('records', this.#lines);
    this.#lines = '';
    this.#sentMs = now();
  }
}

function profile(send: Send): void {
  const { thorough, recompute } = INJECTED_SETTINGS;
  if (recompute !== undefined) saveMemory({ recompute });
  const outbox = new Outbox(send);
  const session = new PageSession({
    thorough,
    heap: drivenHeap(),
    emit: (record) => outbox.add(record),
    onEngine() {
      send('engine', globals.location.href);
      // A worker had no methods of its own yet when this script ran.
      if (!globals.document) watchEndings(send, checkpoint);
    },
    onIdle: () => outbox.flush(),
    onFailure(cause) {
      outbox.flush();
      send('fault', cause);
    },
  });
  const thenFlush = (work: () => void) => (): void => {
    work();
    outbox.flush();
  };
  const checkpoint = thenFlush(() => session.tracker?.checkpoint());
  const value: Driven = { session, checkpoint, stop: thenFlush(() => session.stop()) };
  Object.defineProperty(globalThis, DRIVEN_SLOT, { value });
  if (!globals.document) return;
  watchEndings(send, checkpoint);
  const [navigation] = globals.top === globals ? performance.getEntriesByType('navigation' as 'mark') : [];
  if (navigation?.name.startsWith('http')) send('status', Reflect.get(navigation, 'responseStatus'));
}

const binding: ((message: string) => void) | undefined = Reflect.get(globalThis, BINDING);
Reflect.deleteProperty(globalThis, BINDING);
if (binding && !(DRIVEN_SLOT in globalThis)) profile((kind, text = '') => binding(`${kind} ${text}`));
