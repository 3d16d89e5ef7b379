import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixtures, native, profileSource } from '../support/programs.js';

const MIB = 1024 ** 2;
const glibc = { skip: native.skip || (!process.report.getReport().header.glibcVersionRuntime && 'it takes glibc') };

test('a loop that fragments malloc stays near the size of its tensors', glibc, () => {
  const { status, stdout, stderr } = profileSource(`
    require('@tensorflow/tfjs-node-gpu').scalar(1).neg();
    const before = process.memoryUsage.rss();
    process.on('exit', () => console.log(process.resourceUsage().maxRSS * 1024 - before));
    process.argv = ['', '', '60', '600'];
    {${readFileSync(path.join(fixtures, 'workloads', 'decode-images.cjs'), 'utf8')}}`);
  assert.equal(status, 0, stderr);
  // A step holds four float32 images. Left alone, malloc takes up to three more on each of the 60 steps.
  const peakBytes = 4 * 600 * 900 * 3 * 4;
  assert.ok(Number(stdout) < 5 * peakBytes + 80 * MIB, `RSS rose by ${Number(stdout) / MIB} MiB`);
});

test("steady steps leave no garbage in V8's old space", native, () => {
  const { status, stdout, stderr } = profileSource(`
    const tf = require('@tensorflow/tfjs-node-gpu');
    // This grows V8's young space to its largest, after which V8 may decide to make a site's objects in the old one.
    Array.from({ length: 1e6 }, () => ({}));
    const w = tf.variable(tf.ones([8]));
    const optimizer = tf.train.sgd(1e-6);
    const train = (steps) => { while (steps-- > 0) optimizer.minimize(() => w.sum()); };
    train(10000);
    const collections = new (require('node:v8').GCProfiler)();
    collections.start();
    train(6000);
    const old = (heap) => heap.heapSpaceStatistics.find(({ spaceName }) => spaceName === 'old_space').spaceUsedSize;
    const sizes = collections.stop().statistics.map(({ beforeGC, afterGC }) => [old(beforeGC), old(afterGC)]);
    const between = sizes.slice(1).map(([size], at) => size - sizes[at][1]).sort((a, b) => a - b);
    console.log((between[between.length >> 2] * between.length) / 6000);`);
  assert.equal(status, 0, stderr);
  // The lower quartile leaves out the stretches in which code was compiled or a report written.
  assert.ok(Number(stdout) < 20, `${Number(stdout)} bytes a step were made in old space`);
});
