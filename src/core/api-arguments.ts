// The checks of the public API's arguments, which are the same on Node and in a page.

export function requireText(value: unknown, what: string): void {
  if (typeof value !== 'string' || value === '') throw new TypeError(`${what} must be a string that is not empty`);
}

export function requireTensor(tensor: { dataId: object }): void {
  if (typeof tensor?.dataId !== 'object') throw new TypeError('nameTensor takes a tensor, and then its name');
}

export function requireFunction(work: unknown, caller: string): void {
  if (typeof work !== 'function') throw new TypeError(`${caller} takes a function`);
}

export interface AssertNoLeaksOptions {
  /** How many times to call the function, for one that leaks on some calls only. By default, once. */
  runs?: number;
}

export function runsOf(options: AssertNoLeaksOptions | undefined): number {
  const runs = options?.runs ?? 1;
  if (!Number.isSafeInteger(runs) || runs < 1) throw new TypeError('runs must be a whole number, 1 or more');
  return runs;
}
