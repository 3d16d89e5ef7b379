import type { Tensors } from './tensors.js';

/** Sizes in brackets, which may not be closed yet, or with commas between them. Otherwise a word. */
const TERM = /[([](?=[\d\s)\]]|$)[\d,\s]*[)\]]?|\d+(?:\s*,\s*\d*)+|\S+/g;
const SIZES = /^(?:[([]|\d+\s*,)[\d,\s]*[)\]]?$/;

function matcherOfShape(term: string): (shape: string) => boolean {
  const sizesOf = (text: string): string => `,${(text.match(/\d+/g) ?? []).map((size) => `${size},`).join('')}`;
  const [start, end] = [/^[([]/.test(term) ? '^' : '', /[)\]]$/.test(term) ? '$' : ''];
  const pattern = new RegExp(`${start}${sizesOf(term)}${end}`);
  return (shape) => pattern.test(sizesOf(shape));
}

/** A row matches if it has every word. A shape, such as `(3, 3, 8, 16)` or `[3,3,8,16]`, counts as one, by whole sizes. */
export function matcherOf(query: string): (row: Tensors) => boolean {
  const tests = (query.toLowerCase().match(TERM) ?? []).map((term): ((row: Tensors) => boolean) => {
    if (SIZES.test(term)) {
      const matches = matcherOfShape(term);
      return ({ shape }) => matches(shape);
    }
    return ({ count: _count, bytes: _bytes, inferred: _inferred, ...texts }) =>
      Object.values(texts).some((text) => text.toLowerCase().includes(term));
  });
  return (row) => tests.every((test) => test(row));
}
