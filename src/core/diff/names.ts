/** `dense_Dense7` and `conv2d_Conv2D3`, as TF.js names a layer, and `kernel_1`, as it tells like names apart. */
const CLASS_COUNTER = /(?<![^/])([a-z][a-z\d_]{0,60}_[A-Z][A-Za-z\d]{0,60}?)\d+(?![A-Za-z\d])/g;
const SUFFIX_COUNTER = /(?:_\d{1,9}){1,4}(?![^/.:])/g;
/** `Tensor148` and `Parameter0` in pytorch_memlab, and TF.js's numbered models and inputs. */
const BARE_COUNTER = /(?<![^/])([A-Za-z]{0,30}Tensor|Parameter|model|input)\d+(?![^/.:])/g;
const NAMELESS = /^(?:[A-Za-z]*Tensor|Parameter)(?:\.grad)?$/;

/** A name without the counters that depend on what else the program made first. */
export function stableName(name: string): string {
  if (!/\d/.test(name)) return name;
  return name.replace(SUFFIX_COUNTER, '').replace(CLASS_COUNTER, '$1').replace(BARE_COUNTER, '$1');
}

/** Whether a stable name says nothing about which tensor it is. */
export function isNameless(stable: string): boolean {
  return NAMELESS.test(stable);
}

/** Orders `dense_Dense9` before `dense_Dense10`, which is the order that they were made in. */
export function compareNames(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}
