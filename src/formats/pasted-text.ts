import { analyse } from 'chardet';
import { InputError, messageOf } from '../core/input-error.js';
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

/** chardet takes a third of a second for a megabyte, so it gets only this much on each side of the first non-ASCII byte. */
const SAMPLE_BYTES = 4096;
/** chardet's score for valid UTF-8 with up to three non-ASCII letters. English prose may score higher as Latin-1. */
const VALID_UTF8 = 80;

function decode(bytes: Uint8Array): string {
  const first = bytes.findIndex((byte) => byte > 0x7f);
  const matches = analyse(bytes.subarray(Math.max(0, first - SAMPLE_BYTES), first + SAMPLE_BYTES));
  const encoding = matches.find(({ name, confidence }) => name === 'UTF-8' && confidence >= VALID_UTF8) ?? matches[0];
  try {
    return new TextDecoder(encoding?.name).decode(bytes);
  } catch (error) {
    throw new InputError(`the file cannot be read as text (${messageOf(error)}). Save it as UTF-8`);
  }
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
  // No report holds a NUL. They pad each letter of UTF-16 that has no byte order mark, and a log that was cut while open.
  const text = decode(bytes).replaceAll('\0', '');
  if (text.trim() === '') throw new InputError('the file is empty');
  const lines = text.split(LINE_BREAK, MAX_LINES + 1);
  if (lines.length > MAX_LINES) throw new InputError(`the file is past the limit of ${formatCount(MAX_LINES, 'line')}`);
  return (NOTEBOOK.test(text) ? lines.map(unquoted) : lines).map(plain);
}

export function singleSpaced(text: string): string {
  return text.includes('  ') ? text.replace(/ {2,}/g, ' ') : text;
}
