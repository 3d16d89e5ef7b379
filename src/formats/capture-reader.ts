import { InputError } from '../core/input-error.js';
import type { Profile } from '../core/profile.js';
import { FORMAT_VERSION, type RunInfo } from '../core/records.js';
import { ProfileReducer } from '../core/reducer.js';
import { CaptureDecoder } from './capture-decoder.js';
import { MAGIC } from './capture-format.js';

/** Far above any record that the tracker writes, and low enough that a file with no line ends cannot fill memory. */
const MAX_LINE_LENGTH = 256 * 1024 ** 2;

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

/** Yields each whole line, and returns what was left after the last line end. */
function* linesOf(chunks: Iterable<Uint8Array>): Generator<string, string> {
  const decoder = new TextDecoder();
  let rest = '';
  for (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
    if (rest.length > MAX_LINE_LENGTH) break;
  }
  return rest + decoder.decode();
}

/**
 * Replays a capture in bounded memory. One that is cut short or damaged opens as far as it is whole, with a warning.
 * `wanted` names snapshots to rebuild on the way, such as `step:7`.
 */
export function readCapture(chunks: Iterable<Uint8Array>, wanted: readonly string[] = []): Profile {
  const reducer = new ProfileReducer(wanted);
  const decoder = new CaptureDecoder();
  const lines = linesOf(chunks);
  let warning: string | null = null;
  reducer.add({ type: 'run', ...UNKNOWN_RUN });
  for (let number = 1; warning === null; number++) {
    const { done, value: line } = lines.next();
    if (done) {
      if (line.trim() !== '') warning = `The capture is cut short in line ${number}. All before that is shown.`;
      break;
    }
    if (number === 1) checkHeader(line);
    if (number === 1 || line.trim() === '') continue;
    try {
      const record = decoder.decode(line);
      if (record) reducer.add(record);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      warning = `The capture is damaged at line ${number}: ${error.message}. All before that is shown.`;
    }
  }

  const profile = reducer.profile();
  if (!profile.recording?.end) {
    warning ??=
      'The capture has no end: the program is still running, or it was killed. Its last second may be missing.';
  }
  if (warning) profile.warnings.push(warning);
  if (profile.snapshots.length === 0) profile.snapshots.push({ label: 'empty', step: null, devices: [] });
  return profile;
}
