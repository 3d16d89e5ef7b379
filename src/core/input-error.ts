/** Bad usage or bad input. Its message is for the user, and the command line exits 2 with it. */
export class InputError extends Error {
  override name = 'InputError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
