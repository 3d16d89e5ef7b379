import { existsSync } from 'node:fs';
import path from 'node:path';
import { condaPrefix, succeeds, toolsDir } from '../shell.mjs';

export const name = 'pprof';
export const pprofPath = path.join(toolsDir, 'pprof');

/** Go ships pprof as source, which builds with no network. */
export function install() {
  if (existsSync(pprofPath)) return true;
  const prefix = condaPrefix('go', ['go-nocgo']);
  if (prefix === null) return false;
  const env = { ...process.env, CGO_ENABLED: '0', GOTOOLCHAIN: 'local', GOCACHE: path.join(prefix, 'build-cache') };
  return succeeds(path.join(prefix, 'bin', 'go'), ['build', '-o', pprofPath, 'cmd/pprof'], { cwd: prefix, env });
}
