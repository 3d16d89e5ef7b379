// Times `tfjs-memlab diff` on two reports of 100,000 rows, against a process that only splits both files into words.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { renderSnapshotText } from '../dist/reporters/memprofile/memprofile.js';
import { formatMemlabSize } from '../dist/src/core/units.js';
import { root } from '../scripts/shell.mjs';
import { foreignReport, profile, row, snapshot } from '../test/support/reports.js';

const LAYERS = 25_000;
const REPEATS = 5;
const SPLIT = `for (const file of process.argv.slice(1))
  require('fs').readFileSync(file, 'utf8').split('\\n').map((line) => line.split(/ +/))`;

const layers = (rowsOf) => Array.from({ length: LAYERS }, (_, at) => rowsOf(at, 8 + (at % 997))).flat();

function ours({ batch, shift }) {
  const rows = layers((at, units) => {
    const layer = `dense_Dense${at + shift}`;
    const place = { layer, site: { file: '/home/me/app/train.js', line: (at % 50) + shift } };
    return [
      row(`${layer}/kernel`, [64, units], place),
      row(`${layer}/kernel.grad`, [64, units], { ...place, category: 'gradient', role: 'weight' }),
      row(`${layer}/kernel/m`, [64, units], { ...place, category: 'optimizer', role: 'slot' }),
      row(`${layer}/Relu`, [batch, units], { ...place, category: 'activation', role: 'saved', op: 'Relu' }),
    ];
  });
  const peak = snapshot('peak', rows);
  return renderSnapshotText(profile([peak]), peak);
}

function foreign({ batch, shift }) {
  const bytesOf = ([rows, columns]) => Math.ceil((4 * rows * columns) / 512) * 512;
  const rows = layers((at, units) => [
    [`net.${at}.weight`, [64, units]],
    [`net.${at}.weight.grad`, [64, units]],
    [`Tensor${2 * at + shift}`, [64, units]],
    [`Tensor${2 * at + shift + 1}`, [batch, units]],
  ]);
  const used = rows.reduce((sum, [, shape]) => sum + bytesOf(shape), 0);
  const sized = rows.map(([name, shape]) => [name, shape, formatMemlabSize(bytesOf(shape))]);
  return foreignReport(sized, formatMemlabSize(used));
}

function seconds(args) {
  const start = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  return (performance.now() - start) / 1000;
}

const dir = mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-bench-'));
const files = ['a.txt', 'b.txt'].map((name) => path.join(dir, name));
const cases = [
  ['ours, the same', ours, { batch: 32, shift: 1 }],
  ['ours, every counter and line shifted, batch 32 to 48', ours, { batch: 48, shift: 7 }],
  ["pytorch_memlab's, counters shifted, batch 32 to 48", foreign, { batch: 48, shift: 7 }],
];
console.log(`diff of two reports of 100,000 rows: the whole command, best of ${REPEATS}`);
try {
  for (const [name, write, change] of cases) {
    writeFileSync(files[0], write({ batch: 32, shift: 1 }));
    writeFileSync(files[1], write(change));
    const runs = Array.from({ length: REPEATS }, () => ({
      diff: seconds([path.join(root, 'dist', 'src', 'cli', 'main.js'), 'diff', ...files]),
      split: seconds(['-e', SPLIT, ...files]),
    }));
    const [diff, split] = ['diff', 'split'].map((kind) => Math.min(...runs.map((run) => run[kind])));
    console.log(`${name.padEnd(55)} ${diff.toFixed(2)} s, ${(diff / split).toFixed(1)} times the split`);
  }
} finally {
  rmSync(dir, { recursive: true });
}
