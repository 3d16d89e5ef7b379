import { InputError } from '../core/input-error.js';
import { INVISIBLE } from '../core/memprofile-text.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal codes open with ESC
const TERMINAL_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][\dA-Z])/g;
const LINE_BREAK = /\r{0,2}\n|[\r\u0085\u2028\u2029]/g;
const ODD_SPACE = /(?![\n ])[\p{Cc}\p{Zs}]/gu;
const UNUSUAL = /[^\n -~]/;
const NOTEBOOK = /^\s*\{\s*"(?:cells|nbformat|metadata)"/;
const SNIFFED_BYTES = 4096;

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
function unquoteNotebook(text: string): string {
  return text.replace(/^ *(".*"),?$/gm, (line, literal: string) => {
    try {
      return String(JSON.parse(literal)).trimEnd();
    } catch {
      return line;
    }
  });
}

/** The text of a file however it was saved: no colour codes, `\n` between lines, and one space between words. */
export function plainText(bytes: Uint8Array): string {
  const decoded = decode(bytes);
  if (decoded.trim() === '') throw new InputError('the file is empty');
  const text = NOTEBOOK.test(decoded) ? unquoteNotebook(decoded) : decoded;
  const plain = UNUSUAL.test(text)
    ? text.replace(TERMINAL_CODE, '').replace(INVISIBLE, '').replace(LINE_BREAK, '\n').replace(ODD_SPACE, ' ')
    : text;
  return plain.replace(/ {2,}/g, ' ');
}
