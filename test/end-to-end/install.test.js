// The package as another project gets it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { publint } from 'publint';
import { fixtures, node, project, root } from '../support/programs.js';
import { keepTensor, REQUIRE_TF } from '../support/snippets.js';

const shell = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

function emptyProject() {
  const dir = project({ 'package.json': '{}', 'a.cjs': `${REQUIRE_TF}\n${keepTensor(25)}` });
  rmSync(path.join(dir, 'node_modules'));
  return dir;
}

/** Packing runs the build, so it works on a copy: other tests are running the checkout's. */
function committedCopy() {
  const copy = emptyProject();
  for (const file of shell(root, 'git', 'ls-files', '-z', '-co', '--exclude-standard').split('\0')) {
    if (file && existsSync(path.join(root, file))) cpSync(path.join(root, file), path.join(copy, file));
  }
  shell(copy, 'git', 'init');
  shell(copy, 'git', 'add', '.');
  shell(copy, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '-m', 'Copy');
  return copy;
}

function assertWorksOnceInstalled(source) {
  const dir = emptyProject();
  shell(dir, 'npm', 'install', '--prefer-offline', '--no-audit', source);
  const tensorflow = path.join(dir, 'node_modules', '@tensorflow');
  assert.ok(!existsSync(tensorflow), 'it brought a TensorFlow of its own');
  mkdirSync(tensorflow);
  for (const name of ['tfjs-core', 'tfjs-backend-cpu']) {
    symlinkSync(path.join(fixtures, 'node_modules', '@tensorflow', name), path.join(tensorflow, name), 'junction');
  }
  shell(dir, 'npx', '--no', 'tfjs-memlab', 'run', '--output-dir', 'out', 'a.cjs');
  assert.match(
    readFileSync(path.join(dir, 'out', 'memprofile.txt'), 'utf8'),
    /^zeros +\(25,\) +100\.00B .* a\.cjs:4 /m,
  );
  assert.ok(existsSync(path.join(dir, 'out', 'memprofile.html')));
  assert.match(
    node(['--import', 'tfjs-memlab/register', 'a.cjs', '--profile', '1'], { cwd: dir }).stderr,
    /^Report: /m,
  );
  return dir;
}

const needsGit = { skip: !existsSync(path.join(root, '.git')) && 'this is not a git checkout' };

test('installed from a tarball, it runs, has its types, and brings no TensorFlow', needsGit, async () => {
  const copy = committedCopy();
  symlinkSync(path.join(root, 'node_modules'), path.join(copy, 'node_modules'), 'junction');
  const tarball = path.join(copy, shell(copy, 'npm', 'pack', '--silent').trim().split('\n').at(-1));
  const dir = assertWorksOnceInstalled(tarball);
  const { messages } = await publint({
    pkgDir: path.join(dir, 'node_modules', 'tfjs-memlab'),
    pack: false,
    level: 'warning',
  });
  assert.deepEqual(messages, []);

  writeFileSync(
    path.join(dir, 'typed.mts'),
    "import { measurePeak } from 'tfjs-memlab';\nconst text: string = measurePeak(() => 1).result;",
  );
  const tsc = path.join(root, 'node_modules', 'typescript', 'bin', 'tsc');
  const { stdout } = node([tsc, '--noEmit', '--strict', '--module', 'node20', 'typed.mts'], { cwd: dir });
  assert.match(stdout, /^typed\.mts\(2,7\).*'number' is not assignable to type 'string'\.\n$/);
});

test('installed from a git URL, it builds itself and runs', needsGit, () => {
  assertWorksOnceInstalled(`git+file://${committedCopy()}`);
});
