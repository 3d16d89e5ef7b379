import type { Disposer } from '../../src/core/leaks/evidence.js';
import type { DisposedUse } from '../../src/core/leaks/report.js';
import { printable } from '../../src/core/printable.js';
import { formatSite, type Site } from '../../src/core/source-lines.js';
import { formatCount } from '../../src/core/units.js';

const FIXES: Record<Disposer, string> = {
  tidy:
    'A tidy frees what was made in it as soon as its function returns, and waits for no promise. Pass the tensor to ' +
    'tf.keep() where it is made, and free it only after this use.',
  endScope:
    'endScope() ends the newest scope, whoever opened it, so scopes that stay open across an await free the tensors of ' +
    'one another. Pass the tensor to tf.keep() where it is made, and free it only after this use.',
  dispose: 'Move that dispose() to after this use. If two parts of the program share it, give each its own.',
};
const HANDED_OVER = 'TF.js disposes the tensors that it is handed there. Hand it a clone() of this one.';
const UNSEEN = 'Run the program under `tfjs-memlab leaks`, which finds where it was made and what disposed it.';

export function fixOfDisposedUse({ by, inside }: DisposedUse): string {
  if (by === null) return UNSEEN;
  return by === 'dispose' && inside !== null ? HANDED_OVER : FIXES[by];
}

function placeOf(site: Site | null, cwd: string | undefined): string {
  return site ? printable(formatSite(site, cwd)) : 'line unknown';
}

/** Its heading, and the facts under that. */
export function describeDisposedUse(
  use: DisposedUse,
  cwd: string | undefined,
): { heading: string; facts: [name: string, text: string][] } {
  const { made, disposed, used, count, by, inside, what } = use;
  const facts: [name: string, text: string][] = [];
  if (made) facts.push(['Made at', placeOf(made, cwd)]);
  if (by) facts.push(['Freed at', `${placeOf(disposed, cwd)}, by ${by}()${inside ? ` inside ${inside}()` : ''}`]);
  return {
    heading: `use after dispose at ${placeOf(used, cwd)}: ${printable(what ?? 'a tensor')}, ${formatCount(count, 'time')}`,
    facts: [...facts, [by ? 'Fix' : 'To settle', fixOfDisposedUse(use)]],
  };
}
