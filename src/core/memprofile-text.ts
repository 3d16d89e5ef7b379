// What the writer and the reader of memprofile.txt agree on. docs/memprofile-format.md describes the layout.

/** Opens the first line, before the version. */
export const FORMAT_NAME = 'tfjs-memlab memprofile, format version';
/** Opens the line that ends the summary, before the number of steps. */
export const STEPS_RECORDED = 'Steps recorded:';
export const END_OF_REPORT = 'End of tfjs-memlab report';
/** The name of a row that stands for a category's smallest rows. Its shape is their elements. */
export const FOLDED_NAME = '(folded)';
/** Characters of no width, which pasting adds and the reader drops. */
export const INVISIBLE = /\p{Cf}/gu;
/** Stands for null in a column. */
export const NONE = '-';

/** Matches one column. A quoted one never holds a quote, so no text can pass for the end of it. */
export const FIELD = '"[^"]*"|[^ "]+';

const NEEDS_QUOTES = /[\p{C}\p{Z}"`]|\(->|^~|^-?$/u;
/** All that saving or pasting could alter. A lone space between words survives. */
const NEEDS_ESCAPE = /^ | $| (?= )|(?! )[\p{C}\p{Z}"\\]/gu;
const PLAIN_PHRASE = /^[\w.,'/+-]+(?: [\w.,'/+-]+)*$/;

function escapeUnits(character: string): string {
  if (character === '\\') return '\\\\';
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function quoted(text: string): string {
  return `"${text.replace(NEEDS_ESCAPE, escapeUnits)}"`;
}

/** Any text as one column. */
export function spellField(text: string | null): string {
  if (text === null) return NONE;
  return NEEDS_QUOTES.test(text) ? quoted(text) : text;
}

/** Any text, where the line has room for several words. */
export function spellPhrase(text: string): string {
  return PLAIN_PHRASE.test(text) ? text : quoted(text);
}

/** The text that a field or a phrase spells. */
export function unspell(spelling: string): string {
  if (spelling.length < 2 || !spelling.startsWith('"') || !spelling.endsWith('"')) return spelling;
  return spelling
    .slice(1, -1)
    .replace(/\\(?:\\|u([\da-f]{4}))/g, (_, unit?: string) =>
      unit ? String.fromCharCode(Number.parseInt(unit, 16)) : '\\',
    );
}
