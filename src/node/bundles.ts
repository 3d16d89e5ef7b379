// Loads the profiler's bundles with the bytecode that earlier runs compiled, which V8 would otherwise compile during the
// first steps. Node's own compile cache needs Node 22, and would take in the program's modules too.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { cachedDataVersionTag } from 'node:v8';
import { runInThisContext, Script } from 'node:vm';
import { withCached, writeCached } from '../probes/user-cache.js';
import type * as Profiler from './profiler.js';
import type * as Reporting from './reporting.js';

interface Bundles {
  profiler: typeof Profiler;
  reporting: typeof Reporting;
}

const DIGEST_BYTES = 32;
/** A later run may call functions that no earlier one did. At this growth, its bytecode takes the place of theirs. */
const WORTHWHILE_GROWTH = 1.05;
/** Copied now, since the program may go on to put mocks in place of its functions. */
const realFs = { ...fs };
const loaded: Partial<Bundles> = {};
const compiled: { script: Script; cacheName: string; versionTag: number; cachedBytes: number }[] = [];

function digestOf(content: string | Uint8Array): Buffer {
  return createHash('sha256').update(content).digest();
}

/** V8 trusts what it is given, and a damaged file could crash the program. */
function bytecodeIn(content: Buffer): { cachedData?: Buffer } {
  const cachedData = content.subarray(DIGEST_BYTES);
  return content.subarray(0, DIGEST_BYTES).equals(digestOf(cachedData)) ? { cachedData } : {};
}

function compile(source: string, filename: string): Script {
  const versionTag = cachedDataVersionTag();
  // Bytecode brings the name of the file that it was made from, which stacks then show.
  const cacheName = `code-${digestOf(`${process.version} ${versionTag} ${filename} ${source}`).toString('hex', 0, 16)}`;
  return withCached(cacheName, (content) => {
    const script = new Script(source, { filename, ...bytecodeIn(content) });
    const cachedBytes = script.cachedDataRejected === false ? content.length : 0;
    compiled.push({ script, cacheName, versionTag, cachedBytes });
    return script;
  });
}

function run(file: string): unknown {
  const require = createRequire(file);
  // A test runner may keep the program in a sandbox, whose TF.js a script of ours would not see.
  if (runInThisContext('globalThis') !== globalThis) return require(file);
  const source = `(function (module, require, __filename) {${realFs.readFileSync(file, 'utf8')}\n})`;
  const module = { exports: {} };
  compile(source, file).runInThisContext()(module, (id: string) => (id === 'node:fs' ? realFs : require(id)), file);
  return module.exports;
}

export function load<Name extends keyof Bundles>(name: Name): Bundles[Name] {
  loaded[name] ??= run(fileURLToPath(new URL(`./${name}.bundle.cjs`, import.meta.url))) as Bundles[Name];
  return loaded[name] as Bundles[Name];
}

/** For after a process's last reading, which would count its buffers. */
export function keepBytecode(): void {
  for (const { script, cacheName, versionTag, cachedBytes } of compiled) {
    // The tag changes with V8's flags, which the program may have set since.
    if (cachedDataVersionTag() !== versionTag) continue;
    const bytecode = script.createCachedData();
    if (bytecode.length <= cachedBytes * WORTHWHILE_GROWTH) continue;
    writeCached(cacheName, Buffer.concat([digestOf(bytecode), bytecode]));
  }
}
