/** Runs `work`, and returns null if it throws. For what a machine may simply lack: a library, a symbol, a file. */
export function attempt<Result>(work: () => Result): Result | null {
  try {
    return work();
  } catch {
    return null;
  }
}
