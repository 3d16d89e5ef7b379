// Under Yarn Plug'n'Play the package lies in a zip, which only Yarn's own preload lets Node read.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixtures, node, project, root } from '../support/programs.js';

const YARN = path.join(fixtures, 'node_modules', '@yarnpkg', 'cli-dist', 'bin', 'yarn.js');
const TFJS = path.join(fixtures, 'node_modules', '@tensorflow', 'tfjs');

test("run and plan work under Yarn Plug'n'Play", () => {
  const cwd = project({
    'package.json': JSON.stringify({ dependencies: { 'tfjs-memlab': 'file:./copy' } }),
    'yarn.lock': '',
    'train.cjs': `const tf = require(${JSON.stringify(TFJS)});
      const w = tf.variable(tf.zeros([250]));
      tf.train.sgd(0.1).minimize(() => w.sum());`,
    'parent.cjs': "require('node:child_process').fork('train.cjs', { env: {} });",
  });
  rmSync(path.join(cwd, 'node_modules'));
  cpSync(path.join(root, 'dist'), path.join(cwd, 'copy', 'dist'), { recursive: true });
  const { optionalDependencies: _, ...manifest } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
  writeFileSync(path.join(cwd, 'copy', 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const env = {
    YARN_NPM_REGISTRY_SERVER: execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim(),
    YARN_GLOBAL_FOLDER: path.join(cwd, 'global'),
    YARN_ENABLE_IMMUTABLE_INSTALLS: 'false',
    YARN_ENABLE_TELEMETRY: 'false',
  };
  const yarn = (...args) => {
    const { status, stdout, stderr } = node([YARN, ...args], { cwd, env });
    assert.equal(status, 0, stdout + stderr);
    return stdout + stderr;
  };
  yarn('install');
  assert.match(yarn('tfjs-memlab', 'run', 'parent.cjs'), /: 1 step on.*^Report: /ms);
  assert.match(yarn('tfjs-memlab', 'plan', 'parent.cjs'), /^Peak/);
});
