// A graph model's names may share their first hundred characters. A table says those once, in a key beneath it.

export interface CommonPrefixes {
  /** The cell with a number such as `[1]` in place of its prefix. */
  shorten(cell: string): string;
  /** What each number stands for. */
  key: string[];
}

/** A shorter prefix is easier to read in place than to look up. */
const MIN_PREFIX_LENGTH = 12;
const MAX_PREFIX_LENGTH = 1000;
const MAX_PREFIXES = 8;
/** A name follows a cell's indent and marks, or the arrow to a shared buffer's owner. */
const NAME = /(?<=^[ ~"]*|\(->"?)[^ ~"(][^ "()]*/g;
const STEP_END = /[/\\.]|$/g;

/** Shortest first, and the whole name last. */
function prefixesOf(name: string): string[] {
  const ends = [...name.slice(0, MAX_PREFIX_LENGTH + 1).matchAll(STEP_END)].map(({ index }) => index);
  return ends.filter((end) => end >= MIN_PREFIX_LENGTH && end <= MAX_PREFIX_LENGTH).map((end) => name.slice(0, end));
}

/** Of the prefixes that two or more names have, the one that covers the most characters. */
function bestPrefix(names: string[][]): string | null {
  const counts = new Map<string, number>();
  for (const prefixes of names) for (const prefix of prefixes) counts.set(prefix, (counts.get(prefix) ?? 0) + 1);
  let best = { prefix: '', covered: 0 };
  for (const [prefix, count] of counts) {
    if (count > 1 && count * prefix.length > best.covered) best = { prefix, covered: count * prefix.length };
  }
  return best.prefix || null;
}

/** Finds the prefixes that do the most for the names in `cells` that are longer than `room`. */
export function commonPrefixes(cells: readonly string[], room: number): CommonPrefixes {
  const names = new Set(cells.flatMap((cell) => (cell.length > room ? (cell.match(NAME) ?? []) : [])));
  let left = [...names].map(prefixesOf);
  const chosen: string[] = [];
  while (chosen.length < MAX_PREFIXES) {
    const prefix = bestPrefix(left);
    if (prefix === null) break;
    chosen.push(prefix);
    left = left.filter((prefixes) => !prefixes.includes(prefix));
  }
  // The key should not repeat itself either.
  const stem = bestPrefix(chosen.map(prefixesOf));
  if (stem !== null && stem.length > room && !chosen.includes(stem)) chosen.push(stem);
  chosen.sort((a, b) => a.length - b.length);

  const abbreviated = (name: string, among: string[]): string => {
    // A name that is itself in the key keeps its last steps, where a shorter prefix leaves only a few.
    const opening = among.findLastIndex(
      (prefix) => name.startsWith(prefix) && /[/\\.]/.test(name.charAt(prefix.length)),
    );
    const isRestLong = name.length - (among[opening]?.length ?? 0) > room / 2;
    const at = among.includes(name) && (opening < 0 || isRestLong) ? among.indexOf(name) : opening;
    return at < 0 ? name : `[${at + 1}]${name.slice(among[at]?.length)}`;
  };
  return {
    shorten: (cell) => cell.replace(NAME, (name) => abbreviated(name, chosen)),
    key: chosen.map((prefix, at) => `[${at + 1}] = ${abbreviated(prefix, chosen.slice(0, at))}`),
  };
}
