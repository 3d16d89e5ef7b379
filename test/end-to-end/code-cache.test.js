import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { profileSource, project, report } from '../support/programs.js';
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

test("the profiler's bytecode is kept for later runs, and made again where it is damaged", () => {
  const cache = project();
  assertProfiles(PROGRAM, cache);
  const folder = path.join(cache, 'tfjs-memlab');
  const files = readdirSync(folder).map((name) => path.join(folder, name));
  const inodes = () => files.map((file) => statSync(file).ino);
  const first = inodes();
  assert.equal(files.length, 2);
  assertProfiles(PROGRAM, cache);
  assert.deepEqual(inodes(), first, 'V8 took the bytecode, so it was not written again');

  for (const damage of [(bytes) => bytes.fill(0xff, 1000), (bytes) => bytes.subarray(0, 7)]) {
    const damaged = files.map((file) => damage(readFileSync(file)));
    for (const [at, file] of files.entries()) writeFileSync(file, damaged[at]);
    assertProfiles(PROGRAM, cache);
    for (const [at, file] of files.entries()) assert.ok(!readFileSync(file).equals(damaged[at]));
  }
});

test("the bytecode is not counted among the program's array buffers", () => {
  const cache = project();
  for (const run of ['first', 'second']) {
    const bytes = assertProfiles(PROGRAM, cache);
    assert.ok(bytes < 100 * 1024, `${bytes} bytes in the ${run} run`);
  }
});

test('a run needs no cache', () => {
  assertProfiles(PROGRAM, path.join(project({ 'a-file': '' }), 'a-file'));
});

test("a program's mocks of fs do not take the report", () => {
  const mocks = "for (const name of ['writeFileSync', 'renameSync']) require('node:fs')[name] = () => {};";
  assertProfiles(`${mocks}\n${PROGRAM}`, project());
});
