import { InputError } from '../core/input-error.js';
import type { Profile } from '../core/profile.js';
import { FORMAT_VERSION, type RunInfo } from '../core/records.js';
import { ProfileReducer } from '../core/reducer.js';
import { CaptureDecoder } from './capture-decoder.js';
import { MAGIC } from './capture-format.js';

/** Far above any record that the tracker writes, and low enough that a file with no line ends cannot fill memory. */
const MAX_LINE_LENGTH = 256 * 1024 ** 2;

const NO_END =
  'The capture has no end: the program is still running, or it was killed. Its last second may be missing.';

/** Takes the place of the `run` record in a capture that was cut before it. */
const UNKNOWN_RUN: RunInfo = {
  runId: '',
  startedAt: '',
  command: [],
  cwd: '',
  pid: 0,
  threadId: 0,
  nodeVersion: '',
  planned: false,
};

/** Tells a capture by its first bytes, even one that was cut among them. */
export function isCapture(head: Uint8Array): boolean {
  const text = new TextDecoder().decode(head.subarray(0, MAGIC.length + 3));
  return text !== '' && (text.startsWith(MAGIC) || MAGIC.startsWith(text));
}

function checkHeader(line: string): void {
  const version = Number(/"formatVersion":(\d+)/.exec(line)?.[1]);
  if (version > FORMAT_VERSION) {
    throw new InputError(
      `the capture has format version ${version}, and this tfjs-memlab reads up to ${FORMAT_VERSION}. Upgrade tfjs-memlab`,
    );
  }
  if (!(version >= 1)) throw new InputError('line 1 of the capture gives no format version');
}

/** Replays a capture in bounded memory, as its bytes come. It stops at the first line that is damaged. */
export class CaptureReader {
  readonly #reducer: ProfileReducer;
  readonly #decoder = new CaptureDecoder();
  readonly #text = new TextDecoder();
  #lines = 0;
  /** What has come after the last line end. */
  #rest = '';
  #damage: string | null = null;

  /** `wanted` names snapshots to rebuild on the way, such as `step:7`. */
  constructor(wanted: readonly string[] = []) {
    this.#reducer = new ProfileReducer(wanted);
    this.#reducer.add({ type: 'run', ...UNKNOWN_RUN });
  }

  /** No more of the capture can be read. */
  get isStuck(): boolean {
    return this.#damage !== null || this.#rest.length > MAX_LINE_LENGTH;
  }

  /** Why the profile stops before the bytes so far do, if it does. */
  get warning(): string | null {
    if (this.#damage !== null || this.#rest.trim() === '') return this.#damage;
    return `The capture is cut short in line ${this.#lines + 1}. All before that is shown.`;
  }

  /** Throws an InputError for a capture of a version that cannot be read. */
  add(chunk: Uint8Array): void {
    const lines = this.#text.decode(chunk, { stream: true }).split('\n');
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() ?? '';
    for (const line of lines) if (this.#damage === null) this.#addLine(line);
  }

  profile(): Profile {
    const profile = this.#reducer.profile();
    if (profile.snapshots.length === 0) profile.snapshots.push({ label: 'empty', step: null, devices: [] });
    return profile;
  }

  #addLine(line: string): void {
    if (++this.#lines === 1) checkHeader(line);
    if (this.#lines === 1 || line.trim() === '') return;
    try {
      const record = this.#decoder.decode(line);
      if (record) this.#reducer.add(record);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#damage = `The capture is damaged at line ${this.#lines}: ${error.message}. All before that is shown.`;
    }
  }
}

/** A capture that is cut short or damaged opens as far as it is whole, with a warning. */
export function readCapture(chunks: Iterable<Uint8Array>, wanted: readonly string[] = []): Profile {
  const reader = new CaptureReader(wanted);
  for (const chunk of chunks) {
    reader.add(chunk);
    if (reader.isStuck) break;
  }
  const profile = reader.profile();
  const warning = reader.warning ?? (profile.recording?.end ? null : NO_END);
  if (warning) profile.warnings.push(warning);
  return profile;
}
