/**
 * Keeps V8 from inlining `work`, which it cannot see through the array. A hook's slow path would otherwise be compiled
 * into every op of TF.js, and compiled again each time that it deoptimizes.
 */
export function uninlined<Work extends (a: never, b: never, c: never) => unknown>(work: Work): Work {
  const cell: [Work] = [work];
  return ((a: never, b: never, c: never) => cell[0](a, b, c)) as Work;
}
