import assert from 'node:assert/strict';
import { chmodSync, cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, describe, test } from 'node:test';
import { cardProject, cliOnCard, onCard, withLibraries } from '../support/card.js';
import { cli, native, project } from '../support/programs.js';

function withSmi(output) {
  const dir = project({ 'nvidia-smi': `#!/bin/sh\necho '${output}'` });
  chmodSync(path.join(dir, 'nvidia-smi'), 0o755);
  return { PATH: `${dir}${path.delimiter}${process.env.PATH}` };
}

function checksOf({ status, stdout }) {
  const { checks } = JSON.parse(stdout);
  const broken = checks.filter((check) => check.status === 'broken').map(({ name }) => name);
  assert.equal(status, Number(broken.length > 0));
  return { broken, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

const doctor = async (cwd, env) => checksOf(await cliOnCard(['doctor', '--format', 'json'], cwd, env));

describe('doctor', { ...onCard, concurrency: 2 }, () => {
  test('confirms each reading on a card that works', async () => {
    const { stdout, status } = await cliOnCard(['doctor'], cardProject(), withSmi('8192, 8192'));
    assert.equal(status, 0, stdout);
    const said = stdout.replace(/\s+/g, ' ');
    assert.match(
      said,
      /ok binding TensorFlow 2\.6\.2, on the GPU ok allocator BFC allocator: .* the peak by 256\.00 MiB/,
    );
    assert.match(said, /ok card Stand-in card, 8\.00 GiB.* ok CUDA libraries .* ok NVML .* ok nvidia-smi .* browser /);
  });

  test('names a missing library, whose fix mends the fall-back', async () => {
    const { env, add } = withLibraries((name) => name !== 'libcudnn.so.8');
    const checks = await doctor(cardProject(), env);
    assert.deepEqual(checks.broken, ['binding', 'CUDA libraries']);
    assert.equal(checks['CUDA libraries'].found, 'libcudnn.so.8 cannot be loaded');
    add('libcudnn.so.8');
    assert.deepEqual((await doctor(cardProject(), env)).broken, []);
  });

  test('is of use with the driver alone', async () => {
    const empty = mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-test-'));
    after(() => rmSync(empty, { recursive: true }));
    const { env } = withLibraries((name) => /^lib(cuda|nvidia-ml)\./.test(name));
    const scene = { NODE_PATH: '', CARD_HIDES_PIDS: '1', CARD_CAPABILITY: '90', ...withSmi('24576, 100') };
    const checks = await doctor(empty, { ...env, ...scene });
    assert.deepEqual([checks['TF.js'].status, checks.broken], ['absent', ['nvidia-smi']]);
    assert.match(checks['CUDA libraries'].found, /^libcudart.*libcudnn\.so\.8 cannot be loaded/);
    assert.match(checks.card.found, /compute capability 9\.0 .* can take minutes/);
    assert.match(checks.NVML.found, /free memory by 256\.00 MiB\. It withholds/);
    assert.match(checks['nvidia-smi'].found, /100\.00 MiB free of 24\.00 GiB, and by NVML 8\.00 GiB free of 8\.00 GiB/);
  });
});

test('with no card, doctor checks the CPU, and a binding that was never built', native, () => {
  const cwd = project();
  const run = (dir) => checksOf(cli(['doctor', '--format', 'json'], { cwd: dir, env: { CUDA_VISIBLE_DEVICES: '-1' } }));
  const { broken, allocator, card } = run(cwd);
  assert.deepEqual([broken, allocator.status, card.status], [[], 'ok', 'absent']);
  const name = path.join('node_modules', '@tensorflow', 'tfjs-node-gpu');
  for (const part of ['dist', 'package.json']) {
    cpSync(path.join(cwd, name, part), path.join(cwd, 'app', name, part), { recursive: true });
  }
  const { binding } = run(path.join(cwd, 'app'));
  assert.match(
    `${binding.found} ${binding.fix}`,
    /does not load: .*can not be found.*npm rebuild @tensorflow\/tfjs-node-gpu/,
  );
});
