/** Null in place of an error, for what a machine may simply lack: a library, a symbol, a file. */
export function attempt<Result>(work: () => Result): Result | null {
  try {
    return work();
  } catch {
    return null;
  }
}
