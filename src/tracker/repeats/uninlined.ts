export function uninlined<Work extends (a: never, b: never, c: never) => unknown>(work: Work): Work {
  const cell: [Work] = [work];
  return ((a: never, b: never, c: never) => cell[0](a, b, c)) as Work;
}
