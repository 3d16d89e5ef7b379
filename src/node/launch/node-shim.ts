// A `node` that comes first on the program's PATH. A shell line such as `NODE_OPTIONS=... node train.js` drops our
// preloads, so the shim puts them back, and then becomes the `node` that the line would have found.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { attempt } from '../../probes/attempt.js';
import { type Handover, leadingOptions, variablesOf } from '../handover/handover.js';

function quoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

function shimScript(handover: Handover, shimDir: string): string {
  const defaults = Object.entries(variablesOf(handover)).map(
    ([name, value]) => `[ "\${${name}+set}" ] || export ${name}=${quoted(value)}`,
  );
  return `#!/bin/sh
shim=${quoted(`:${shimDir}:`)} rest=":$PATH:"
while [ "\${rest#*"$shim"}" != "$rest" ]; do rest="\${rest%%"$shim"*}:\${rest#*"$shim"}"; done
rest=\${rest#:}
PATH=\${rest%:}
${defaults.join('\n')}
case $NODE_OPTIONS in
  ${quoted(leadingOptions(handover))}*) ;;
  *) export NODE_OPTIONS=${quoted(leadingOptions(handover))}" $NODE_OPTIONS" ;;
esac
exec node "$@"
`;
}

/** Returns `handover` with a shim, or as it is on Windows or with no temporary folder. */
export function addShim(handover: Handover): Handover {
  if (process.platform === 'win32') return handover;
  const shimDir = attempt(() => mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-bin-')));
  if (shimDir === null) return handover;
  const shimmed = { ...handover, shimDir };
  try {
    writeFileSync(path.join(shimDir, 'node'), shimScript(shimmed, shimDir), { mode: 0o755 });
    return shimmed;
  } catch {
    removeShim(shimmed);
    return handover;
  }
}

export function removeShim({ shimDir }: Handover): void {
  if (shimDir !== null) attempt(() => rmSync(shimDir, { recursive: true, force: true }));
}
