// The terminal marks an inferred line with `~`. On a page that reads as the home folder, so a page says it in words.

export const INFERRED_KEY = 'An inferred line was carried over from a like call, and not read off the stack.';

/** A copy of `facts` whose sites will print with no mark, and whether any had one. */
export function unmarked<Facts>(facts: Facts): { facts: Facts; hadMarks: boolean } {
  let hadMarks = false;
  const text = JSON.stringify(facts, (key, value) => {
    if (key !== 'inferred') return value;
    hadMarks ||= value === true;
    return undefined;
  });
  return { facts: JSON.parse(text), hadMarks };
}
