// A script may save to a draft, delete its checkpoint and move the draft there. After a skipped save there is no draft.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import path from 'node:path';

const REMOVERS = ['rm', 'rmdir', 'unlink', 'rename'];

type Functions = Record<string, (...args: unknown[]) => unknown>;

/** From here on, deleting or moving a file succeeds and does nothing, but in `ownFolder`. */
export function spareFiles(ownFolder: string): void {
  const skip = (functions: object, name: string, succeed: (callback: unknown) => unknown): void => {
    const original = (functions as Functions)[name] as Functions[string];
    (functions as Functions)[name] = (...args) =>
      path.resolve(String(args[0])).startsWith(ownFolder + path.sep) ? original(...args) : succeed(args.at(-1));
  };
  for (const name of REMOVERS) {
    skip(fs, `${name}Sync`, () => undefined);
    skip(fs, name, (callback) => process.nextTick(callback as () => void, null));
    skip(fs.promises, name, () => Promise.resolve());
  }
  syncBuiltinESMExports();
}
