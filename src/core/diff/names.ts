const COUNTERS = new RegExp(
  [
    // `kernel_1` and `variable_7`, as TF.js tells like names apart.
    '(?:_\\d{1,9}){1,4}(?![^/.:])',
    // `dense_Dense7` and `conv2d_Conv2D3`, as it names a layer.
    '\\d{1,9}(?![A-Za-z\\d])(?<=[a-z\\d]_[A-Z][A-Za-z\\d]{1,60})',
    // `Tensor148` and `Parameter0` in pytorch_memlab, and TF.js's models and inputs.
    '\\d{1,9}(?![^/.:])(?<=(?:^|/)(?:[A-Za-z]{0,30}Tensor|Parameter|model|input)\\d{1,9})',
  ].join('|'),
  'g',
);
const NAMELESS = /^(?:[A-Za-z]*Tensor|Parameter)\d*(?:\.grad)?$/;

/** A name without the counters that depend on what else the program made first. */
export function stableName(name: string): string {
  return name.replace(COUNTERS, '');
}

/** Whether a name says nothing about which tensor it is. */
export function isNameless(name: string): boolean {
  return NAMELESS.test(name);
}

/** Orders `dense_Dense9` before `dense_Dense10`, which is the order that they were made in. */
export function compareNames(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}

export function compareShapes(a: readonly number[], b: readonly number[]): number {
  const axis = a.findIndex((size, at) => size !== b[at]);
  return a.length - b.length || (a[axis] ?? 0) - (b[axis] ?? 0);
}
