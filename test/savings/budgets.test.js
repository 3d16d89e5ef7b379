import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { checkRss } from '../../dist/src/core/peak-budget.js';
import { cli, fixtures, profileSource, report } from '../support/programs.js';

const MIB = 2 ** 20;

test('report exits 1 over a limit, 0 within it, and 2 where it cannot know', () => {
  const { out } = profileSource("require('@tensorflow/tfjs').zeros([1024, 1024]);");
  const { peakRssBytes } = report(out).process;
  const outcome = (...args) => {
    const { status, stderr } = cli(['report', ...args]);
    return `${status} ${stderr}`;
  };
  assert.match(
    outcome(out, '--max-peak', '4Mi', '--max-rss', `${peakRssBytes}`),
    /^0 .*within --max-peak.*within --max-rss/s,
  );
  assert.match(outcome(out, '--max-rss', `${peakRssBytes - 1}`), /^1 .*1 B over --max-rss/);
  const text = path.join(out, 'memprofile.txt');
  assert.match(outcome(text, '--max-peak', '3MiB', '--format', 'json'), /^1 .*peaked at 4\.00 MiB: 1\.00 MiB over/);
  assert.match(outcome(out, '--max-peak', 'lots'), /^2 .*--max-peak: "lots" is not a size/);
  const old = path.join(fixtures, 'format-1');
  const capture = readdirSync(old, { recursive: true }).find((name) => name.endsWith('.capture'));
  assert.match(outcome(path.join(old, capture), '--max-rss', '100GiB'), /^2 .*this capture lacks/);
});

test("a limit holds for a run's other processes too", () => {
  const child = "require('@tensorflow/tfjs').zeros([2048, 1024])";
  const { out } = profileSource(`require('@tensorflow/tfjs').zeros([8]);
    require('node:child_process').execFileSync(process.execPath, ['-e', ${JSON.stringify(child)}]);`);
  const { status, stderr } = cli(['report', out, '--max-peak', '1MiB']);
  assert.equal(status, 1);
  assert.match(stderr, /peaked at 8\.00 MiB/);
});

test("a run does not pass by the profiler's own trimming of malloc", () => {
  const highest = { rssPeak: 600 * MIB, trimmed: 1, 'cpu/allocated': 200 * MIB, 'cpu/kept': 2000 * MIB };
  const recording = { highest, devices: [{ device: 'cpu', backend: 'tensorflow', source: 'mallinfo2' }] };
  const { bytes, basis, isOver } = checkRss({ recording }, 1024 * MIB);
  assert.deepEqual([bytes / MIB, basis, isOver], [2200, 'untrimmed', true]);
});
