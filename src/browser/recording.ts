import { renderBriefSummary } from '../../reporters/summary/brief.js';
import type { CaptureRecord } from '../core/records.js';
import { ProfileReducer } from '../core/reducer.js';
import { CaptureEncoder } from '../formats/capture-encoder.js';
import { HEADER } from '../formats/capture-format.js';
import { globals } from './host/globals.js';
import { fileOf } from './host/scripts.js';
import { PageSession } from './session.js';

/** What a recording came to. It can be posted from a worker, and then has all but `download`. */
export class PageResult {
  /** The peak, what it was made of, and the verdict on leaks, in a few lines. */
  declare readonly summary: string;
  declare readonly steps: number;
  /** The tensors at their highest. */
  declare readonly peakBytes: number;
  /** The text of memprofile.capture, which `report`, `diff` and `leaks` open. */
  declare readonly capture: string;

  constructor(fields: Omit<PageResult, 'download'>) {
    Object.assign(this, fields);
  }

  /** Has the browser save the capture as a file. */
  download(name = 'memprofile.capture'): void {
    if (!globals.document) throw new Error('A worker cannot download. Post the capture to its page');
    const href = URL.createObjectURL(new Blob([this.capture], { type: 'application/octet-stream' }));
    Object.assign(globals.document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  }
}

/** A browser may ask the user where to save a file before it reads it. */
const DOWNLOAD_MS = 600_000;

const RAN_OUT = 'An allocation failed, or the GPU was lost. `tfjs-memlab report` on the capture gives the post-mortem.';

/** A session that the app has started itself. Its capture is kept in memory. */
export class Recording {
  readonly session: PageSession;
  readonly #encoder = new CaptureEncoder();
  readonly #reducer = new ProfileReducer();
  #capture = `${HEADER}\n`;
  #hasDevice = false;
  #hasRunOut = false;
  #hasFailed = false;

  constructor() {
    const startedAt = new Date().toISOString();
    const context = globals.document ? (globals.top === globals ? 'page' : 'frame') : 'worker';
    this.#add({
      type: 'run',
      runId: startedAt.replace(/\D/g, ''),
      startedAt,
      command: [fileOf(globals.location.href)],
      cwd: '',
      pid: 0,
      threadId: 0,
      nodeVersion: '',
      planned: false,
      page: { browser: globals.navigator.userAgent, context },
    });
    this.session = new PageSession({
      thorough: false,
      emit: (record) => this.#add(record),
      onFailure: (cause) => {
        this.#hasFailed = true;
        this.#add({ type: 'warning', message: `Recording stopped early: ${cause}.` });
        console.warn(`tfjs-memlab: recording has stopped, and the page goes on: ${cause}`);
      },
    });
  }

  stop(): PageResult | null {
    const { session } = this;
    session.stop();
    if (!this.#hasDevice) return null;
    // With no end, what was cut short is never called clean.
    if (!this.#hasFailed) this.#add({ type: 'end', exitCode: null, signal: null, error: null });
    const profile = this.#reducer.profile();
    if (this.#hasRunOut) profile.warnings.unshift(RAN_OUT);
    return new PageResult({
      summary: profile.recording ? renderBriefSummary(profile, profile.recording) : '',
      steps: profile.steps,
      peakBytes: session.tracker?.totals().peakBytes ?? 0,
      capture: this.#capture,
    });
  }

  #add(record: CaptureRecord): void {
    this.#hasDevice ||= record.type === 'device';
    this.#hasRunOut ||= record.type === 'oom';
    this.#capture += this.#encoder.encode(record);
    this.#reducer.add(record);
  }
}
