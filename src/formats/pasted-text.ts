import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { chardet } from 'jschardet';
import { InputError } from '../core/input-error.js';
import { INVISIBLE } from '../core/memprofile-text.js';
import { formatCount, MIB } from '../core/units.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal codes open with ESC
const TERMINAL_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][\dA-Z])/g;
const LINE_BREAK = /\r{0,2}\n|[\r\u0085\u2028\u2029]/;
const ODD_SPACE = /(?! )[\p{Cc}\p{Zs}]/gu;
const UNUSUAL = /[^ -~]/;
const NOTEBOOK = /^\s*\{\s*"(?:cells|nbformat|metadata)"/;
const MAX_LINES = 1_000_000;
/** Longer than any line of a memprofile.txt. */
const MAX_LINE_LENGTH = MIB;

/** What editors and shells save a report as: chardet's name for each encoding, and the Encoding Standard's. */
const ENCODINGS: Record<string, string> = {
  ascii: 'utf-8',
  'utf-8': 'utf-8',
  'utf-16-le': 'utf-16le',
  // chardet takes a rule of dashes for Georgian in the other byte order. Windows, which omits the mark, is little-endian.
  'utf-16-be': 'utf-16le',
  cp1252: 'windows-1252',
};
/** The sample covers the whole of a memprofile.txt, even in UTF-16. */
const DETECTION = { includeEncodings: Object.keys(ENCODINGS), compatNames: false, maxBytes: 2 * MIB };

/** The Encoding Standard's decoder goes by a byte order mark where there is one, and else by the name that it is given. */
function decode(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, ENCODINGS[chardet.detect(bytes, DETECTION).encoding ?? 'cp1252']);
}

/** A Jupyter notebook keeps each line of a cell's output as a JSON string. */
function unquoted(line: string): string {
  try {
    return line.trimStart().startsWith('"') ? String(JSON.parse(line.replace(/,$/, ''))) : line;
  } catch {
    return line;
  }
}

function plain(line: string): string {
  if (line.length > MAX_LINE_LENGTH) return '';
  const visible = UNUSUAL.test(line)
    ? line.replace(TERMINAL_CODE, '').replace(INVISIBLE, '').replace(ODD_SPACE, ' ')
    : line;
  const text = visible.trim();
  // A code fence may close on the report's last line.
  return text.endsWith('`') ? text.replace(/`{1,3}$/, '').trimEnd() : text;
}

/** The lines of a file however it was saved: trimmed, with no colour codes and only ordinary spaces. */
export function plainLines(bytes: Uint8Array): string[] {
  const text = decode(bytes);
  if (text.trim() === '') throw new InputError('the file is empty');
  const lines = text.split(LINE_BREAK, MAX_LINES + 1);
  if (lines.length > MAX_LINES) throw new InputError(`the file is past the limit of ${formatCount(MAX_LINES, 'line')}`);
  return (NOTEBOOK.test(text) ? lines.map(unquoted) : lines).map(plain);
}

export function singleSpaced(text: string): string {
  return text.includes('  ') ? text.replace(/ {2,}/g, ' ') : text;
}
