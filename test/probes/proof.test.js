import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { proveRoute } from '../../dist/src/probes/proof.js';
import { native, project } from '../support/programs.js';
import { MIB, PRELUDE, profile } from './native-runs.js';

const route = { skip: (process.platform !== 'linux' || process.arch !== 'x64') && 'the route is for Linux on x86-64' };

/** Prints whether the binding was loaded when each child process began. */
const WATCHES_CHILDREN = `const children = require('node:child_process');
const { spawnSync } = children;
children.spawnSync = (...args) => {
  console.log('child, binding loaded: ' + require('node:fs').readFileSync('/proc/self/maps', 'utf8').includes('tfjs_binding'));
  return spawnSync(...args);
};
require('node:module').syncBuiltinESMExports();
${PRELUDE} globalThis.kept = floats(8);`;

test('the route is proven before the binding loads, once, and again if the cache is wrong', native, async () => {
  const cache = project();
  const run = async () => {
    const { stdout, at } = await profile(WATCHES_CHILDREN, { limit: '64MiB', env: { XDG_CACHE_HOME: cache } });
    assert.equal(at('exit')[0].allocatedSource, 'BFC allocator');
    return stdout;
  };
  assert.equal(await run(), 'child, binding loaded: false\n');
  assert.equal(await run(), '');
  const folder = path.join(cache, 'tfjs-memlab');
  const file = path.join(
    folder,
    readdirSync(folder).find((name) => name.startsWith('proof-')),
  );
  const proof = readFileSync(file, 'utf8');
  for (const wrong of ['{"type":', '{"type":"gpu","overhead":null}']) {
    writeFileSync(file, wrong);
    assert.match(await run(), /^child/);
    assert.equal(readFileSync(file, 'utf8'), proof);
  }
});

test('a binding that crashes the child, or is of another version, is refused', route, () => {
  const dir = project({
    'crashes.cjs': "process.kill(process.pid, 'SIGSEGV');",
    'newer.cjs': "exports.TF_Version = '2.15.0';",
  });
  process.env.XDG_CACHE_HOME = dir;
  assert.deepEqual(proveRoute(path.join(dir, 'crashes.cjs')), { refusal: 'a trial in a child process failed' });
  assert.equal(existsSync(path.join(dir, 'tfjs-memlab')), false);
  assert.deepEqual(proveRoute(path.join(dir, 'newer.cjs')), { refusal: 'TensorFlow 2.15.0 is not 2.6, 2.8 or 2.9' });
  delete process.env.XDG_CACHE_HOME;
});

test('without koffi the report falls back to RSS, and says so', native, async () => {
  const source = `const Module = require('node:module');
const load = Module._load;
Module._load = (name, ...rest) => load(name === 'koffi' ? 'no-such-package' : name, ...rest);
${PRELUDE} globalThis.kept = floats(200);`;
  const { at, said, status } = await profile(source, { limit: '1GiB' });
  const [{ allocatedSource, allocatedBytes }] = at('exit');
  assert.deepEqual([status, allocatedSource], [0, 'RSS']);
  assert.ok(allocatedBytes > 190 * MIB && allocatedBytes < 300 * MIB, `${allocatedBytes} bytes`);
  assert.match(said, /\(the highest reading of RSS/);
  assert.match(said, /allocator cannot be read: the optional package koffi is not installed/);
});
