// The savings that change how a process is started, against the kernel's own figure for its peak.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { parseSize } from '../../dist/src/core/units.js';
import { MIB, PRELUDE, profile } from '../probes/native-runs.js';
import { cli, fixtures, native, node, report } from '../support/programs.js';

const linux = { skip: native.skip || (process.platform !== 'linux' && 'it reads /proc') };
const PRINT_PEAK = `process.on('exit', () => console.log(1024 * /VmHWM:\\s+(\\d+)/.exec(require('fs').readFileSync('/proc/self/status', 'utf8'))[1]));`;

function assertNear(found, promised) {
  assert.ok(Math.abs(found - promised) <= 0.1 * promised, `${found / MIB} MiB, and ${promised / MIB} were promised`);
}

describe('savings of a whole process', { ...linux, concurrency: 2 }, () => {
  test('save-memory frees what it promises', async () => {
    const source = `${PRELUDE} ${PRINT_PEAK}
      const ws = Array.from({ length: 12 }, () => tf.tidy(() => tf.fill([64, 64], 0.01).variable()));
      const [x, optimizer] = [tf.fill([16384, 64], 1), tf.train.adam()];
      const block = (h, w) => h.add(h.matMul(w).mul(0.5).tanh());
      for (let step = 0; step < 2; step++) optimizer.minimize(() => ws.reduce(block, x).square().mean());`;
    // With this, what is freed leaves RSS at once.
    const env = { MALLOC_MMAP_THRESHOLD_: '65536' };
    const plain = await profile(source, { env });
    const [saving, ...others] = report(plain.out).savings;
    assert.deepEqual([saving.kind, others], ['save-memory', []]);
    assert.match(saving.fix, /^Run with --save-memory/);
    const saved = cli(['run', '--save-memory', '--output-dir', 'saved', 'program.cjs'], { cwd: plain.dir, env });
    assertNear(Number(plain.stdout) - Number(saved.stdout), saving.bytes);
    assert.deepEqual(report(path.join(plain.dir, 'saved')).savings, []);
  });

  test('what malloc keeps is named, adds up to the peak RSS, and goes with the setting', async () => {
    const loop = readFileSync(path.join(fixtures, 'workloads', 'decode-images.cjs'), 'utf8');
    const source = `${PRINT_PEAK} process.argv = ['', '', '12', '1280'];\n${loop}`;
    const { out, dir, stdout, stderr } = await profile(source);
    const { savings, process: memory } = report(out);
    assert.ok(Math.abs(memory.peakRssBytes - Number(stdout)) < 0.02 * Number(stdout));

    let sum = 0;
    const rows = [...stderr.split('\n\n')[1].matchAll(/^ +(\S.*?) +([+-]?)([\d.]+ \w+)$/gm)];
    for (const [, name, sign, size] of rows) {
      const bytes = parseSize(size);
      if (sign === '' && sum > 0) assert.ok(Math.abs(sum - bytes) < 0.01 * bytes, name);
      sum = sign === '' ? bytes : sum + Number(`${sign}1`) * bytes;
    }
    assert.match(rows.map(([, name]) => name).join('|'), /^tensors.*\|allocated.*kept by malloc.*\|the whole process/);

    const [{ kind, bytes, fix }] = savings;
    assert.match(
      readFileSync(path.join(out, 'memprofile.html'), 'utf8'),
      /id="story".*peak RSS.*id="savings".*MALLOC_/s,
    );
    const [, variable, value] = /(\w+)=(\d+)/.exec(fix);
    const args = ['--import', 'tfjs-memlab/register', 'program.cjs', '--profile', '1'];
    const cured = node(args, { cwd: dir, env: { [variable]: value, TF_ENABLE_ONEDNN_OPTS: '0' } });
    assert.equal(kind, 'allocator');
    assertNear(Number(stdout) - Number(cured.stdout), bytes);
    assert.doesNotMatch(cured.stderr, /MALLOC_/);
  });
});
