// Real pytorch_memlab reports, which are not ours to copy. They lie beside the checkout.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { diffProfiles } from '../../dist/src/core/diff/compare.js';
import { formatMemlabSize } from '../../dist/src/core/units.js';
import { root } from '../../scripts/shell.mjs';
import { read } from '../support/reports.js';

const folder = path.join(root, '..', 'shared', 'public-reports');
const options = { skip: !existsSync(folder) && '../shared/public-reports is not there' };

function open(start) {
  const name = readdirSync(folder).find((file) => file.startsWith(start));
  return { name, profile: read(readFileSync(path.join(folder, name))) };
}

test('each public report reads as expected.json says', options, () => {
  const expected = JSON.parse(readFileSync(path.join(folder, 'expected.json'), 'utf8'));
  const files = readdirSync(folder).filter((file) => file.endsWith('.txt'));
  assert.deepEqual(Object.keys(expected).sort(), files.sort());
  for (const [file, { snapshots }] of Object.entries(expected)) {
    const { profile } = open(file);
    const actual = profile.snapshots.map(({ label, devices }) => ({
      label,
      devices: devices.map(({ device, tensors, elements, tensorBytes, allocatedBytes }) => ({
        device,
        rows: tensors.length,
        sharedRows: tensors.filter(({ owner }) => owner !== null).length,
        totalTensors: elements,
        usedMemory: formatMemlabSize(tensorBytes),
        allocated: allocatedBytes === null ? null : formatMemlabSize(allocatedBytes),
        rowElements: tensors.reduce((sum, { shape }) => sum + shape.reduce((a, b) => a * b, 1), 0),
      })),
    }));
    const wanted = snapshots.map(({ title, devices }, at) => ({
      label: title ?? String(at + 1),
      devices: devices.map(({ elided: _elided, rowsMatchTotal: _matches, ...figures }) => figures),
    }));
    assert.deepEqual(actual, wanted, file);
    const incomplete = snapshots.flatMap(({ devices }) => devices).filter(({ rowsMatchTotal }) => !rowsMatchTotal);
    assert.equal(profile.warnings.length, incomplete.length, file);
    for (const warning of profile.warnings) assert.match(warning, /rows are missing/);
  }
});

test("Adam's slots are half of the SparseChem report", options, () => {
  const { profile } = open('01');
  const [{ categories, tensorBytes }] = profile.snapshots[0].devices;
  assert.equal(categories.optimizer, 2 * categories.parameter);
  assert.equal(categories.gradient, categories.parameter);
  assert.ok(categories.optimizer > 0.49 * tensorBytes);
  assert.deepEqual(open('02').profile, profile);
});

test('the backward pass adds only gradients', options, () => {
  const report = open('04');
  const [{ rows }] = diffProfiles(report, report).comparisons;
  assert.deepEqual(
    rows.map(({ name, change, bytes }) => [name, change, bytes.after]),
    [
      ['weight.grad', 'added', 4 * 1024 * 1024],
      ['bias.grad', 'added', 4 * 1024],
    ],
  );
});

test("the rows of any two public reports' diff add up to its total", options, () => {
  const reports = readdirSync(folder).flatMap((file) => (file.endsWith('.txt') ? open(file) : []));
  for (const before of reports) {
    for (const after of reports) {
      const [{ rows, tensorBytes }] = diffProfiles(before, { ...after }).comparisons;
      const growth = rows.reduce((sum, { bytes }) => sum + bytes.after - bytes.before, 0);
      const stated = after.profile.snapshots.at(-1).devices.reduce((sum, device) => sum + device.tensorBytes, 0);
      assert.equal(tensorBytes.before + growth, tensorBytes.after);
      assert.ok(Math.abs(tensorBytes.after - stated) < stated / 1000, `${before.name} to ${after.name}`);
      if (before === after) assert.deepEqual(rows, []);
    }
  }
});
