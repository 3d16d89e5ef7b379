import { InputError } from '../core/input-error.js';
import { INVISIBLE } from '../core/memprofile-text.js';
import { formatCount, MIB } from '../core/units.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal codes open with ESC
const TERMINAL_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][\dA-Z])/g;
const LINE_BREAK = /\r{0,2}\n|[\r\u0085\u2028\u2029]/;
const ODD_SPACE = /(?! )[\p{Cc}\p{Zs}]/gu;
const UNUSUAL = /[^ -~]/;
const NOTEBOOK = /^\s*\{\s*"(?:cells|nbformat|metadata)"/;
const SNIFFED_BYTES = 4096;
const MAX_LINES = 1_000_000;
/** Longer than any line of a memprofile.txt. */
const MAX_LINE_LENGTH = MIB;

function encodingOf(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // Without a mark, UTF-16 shows in the zero half of each ASCII character.
  const start = bytes.subarray(0, SNIFFED_BYTES);
  const zerosAt = (parity: number): number => start.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const [even, odd] = [zerosAt(0), zerosAt(1)];
  if (odd > start.length / 4 && even < odd / 8) return 'utf-16le';
  if (even > start.length / 4 && odd < even / 8) return 'utf-16be';
  return 'utf-8';
}

function decode(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes);
  // Damaged UTF-8 still holds whole characters beyond ASCII. A Windows code page gives none.
  const isCodePage = encoding === 'utf-8' && text.includes('\ufffd') && !/[\u0080-\ufffc]/.test(text);
  return isCodePage ? new TextDecoder('windows-1252').decode(bytes) : text;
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
