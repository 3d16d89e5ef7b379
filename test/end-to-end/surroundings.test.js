// What the profiler needs of the machine and of the program around it.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { native, node, profileSource, project, report } from '../support/programs.js';
import { keepTensor, REQUIRE_TF } from '../support/snippets.js';

const PROGRAM = `${REQUIRE_TF}\n${keepTensor(1000)}`;

function assertProfiles(source, cache) {
  const { out, status, stderr } = profileSource(source, { env: { XDG_CACHE_HOME: cache } });
  assert.equal(status, 0, stderr);
  assert.match(stderr, /^Report: /m);
  const [device] = report(path.join(out, 'memprofile.txt'), '--snapshot', 'exit').snapshot.devices;
  assert.equal(device.tensorBytes, 4000);
  return device.allocatedBytes;
}

test("the profiler's code is not kept in the cache folder, nor counted among the program's array buffers", () => {
  const cache = project();
  const bytes = assertProfiles(PROGRAM, cache);
  assert.ok(bytes < 100 * 1024, `${bytes} bytes`);
  assert.deepEqual(readdirSync(cache), ['node_modules']);
});

test('a run needs no cache', () => {
  assertProfiles(PROGRAM, path.join(project({ 'a-file': '' }), 'a-file'));
});

test('a run ends where the home folder refuses new names', { skip: native.skip || !existsSync('/proc/self') }, () => {
  const cwd = project({ 'a.cjs': "require('@tensorflow/tfjs-node-gpu').ones([4]);" });
  const args = ['--import', 'tfjs-memlab/register', 'a.cjs', '--profile', '1'];
  const { status, stderr } = node(args, { cwd, env: { HOME: '/proc', XDG_CACHE_HOME: '' }, timeout: 120_000 });
  assert.equal(status, 0, stderr);
  assert.match(stderr, /^Report: /m);
});

test("a program's mocks of fs do not take the report", () => {
  const mocks = "for (const name of ['writeFileSync', 'renameSync']) require('node:fs')[name] = () => {};";
  assertProfiles(`${mocks}\n${PROGRAM}`, project());
});
