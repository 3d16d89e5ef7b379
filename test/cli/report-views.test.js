// The views of fixtures/unet.cjs, against sizes that are worked out from its architecture.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { pprofPath } from '../../scripts/test-tools/pprof.mjs';
import { cli, fixtures, native, profileSource, report } from '../support/programs.js';

const SOURCE = readFileSync(path.join(fixtures, 'unet.cjs'), 'utf8');
const [STEPS, BATCH, SIZE] = [4, 4, 64];
const maps = (side, channels) => 4 * BATCH * side * side * channels;
// A fused convolution keeps three outputs until the backward pass: before its bias, after it, and after the ReLU.
const conv = (name, side, from, to, kernel = 3) => ({
  name,
  weights: 4 * (kernel * kernel * from + 1) * to,
  saved: 3 * maps(side, to),
});
const plain = (name, side, channels) => ({ name, weights: 0, saved: maps(side, channels) });
const LAYERS = [
  conv('encoder_1_conv', 64, 3, 8),
  plain('encoder_1_pool', 32, 8),
  conv('encoder_2_conv', 32, 8, 16),
  plain('encoder_2_pool', 16, 16),
  conv('bottleneck', 16, 16, 32),
  plain('decoder_2_up', 32, 32),
  plain('decoder_2_concat', 32, 48),
  conv('decoder_2_conv', 32, 48, 16),
  plain('decoder_1_up', 64, 16),
  plain('decoder_1_concat', 64, 24),
  conv('decoder_1_conv', 64, 24, 8),
  conv('mask', 64, 8, 1, 1),
];
const sum = (list, field) => list.reduce((total, item) => total + item[field], 0);
const WEIGHTS = sum(LAYERS, 'weights');
/** The weights, Adam's two slots for each, and its two scalars. */
const AT_REST = 3 * WEIGHTS + 8;
const INPUTS = maps(SIZE, 3) + maps(SIZE, 1);
const lineOf = (text) => SOURCE.split('\n').findIndex((line) => line.includes(text)) + 1;

describe('report --by, on a U-Net', native, () => {
  let out;
  let dir;
  before(() => {
    ({ out, dir } = profileSource(SOURCE, { file: 'unet.cjs' }));
  });

  test('each layer has the parameters, slots, saved activations and memory after it that its shape gives', () => {
    const { layers, groups } = report(out, '--by', 'layer').byLayer;
    assert.deepEqual(
      layers.map((layer) => [layer.name, layer.parameterBytes, layer.slotBytes, layer.savedBytes, layer.afterBytes]),
      LAYERS.map(({ name, weights, saved }, at) => {
        const after = AT_REST + INPUTS + sum(LAYERS.slice(0, at + 1), 'saved');
        return [name, weights, 2 * weights, saved, after];
      }),
    );
    const decoder = LAYERS.filter(({ name }) => name.startsWith('decoder'));
    const { parameterBytes, savedBytes } = groups.find(({ name }) => name === 'decoder');
    assert.deepEqual([parameterBytes, savedBytes], [sum(decoder, 'weights'), sum(decoder, 'saved')]);
  });

  test('after the backward pass, each layer has gradients the size of its weights', () => {
    const { layers } = report(out, '--by', 'layer', '--snapshot', 'backward').byLayer;
    assert.deepEqual(
      layers.map(({ gradientBytes }) => gradientBytes),
      LAYERS.map(({ weights }) => weights),
    );
  });

  test('each line has what it allocated, what it holds, and the peak while it ran', () => {
    const { byLine, snapshot } = report(out, '--by', 'line');
    const at = (text) => byLine.lines.find(({ line }) => line === lineOf(text));
    const { allocatedBytes, heldBytes, peakBytes } = at('const masks');
    assert.deepEqual([allocatedBytes, heldBytes, peakBytes], [STEPS * maps(SIZE, 1), maps(SIZE, 1), AT_REST + INPUTS]);
    // The model's output is held by the line of the loss, which saved it.
    assert.equal(at('model.apply').heldBytes, sum(LAYERS, 'saved') - maps(SIZE, 1));
    assert.equal(at('optimizer.minimize').peakBytes, snapshot.devices[0].tensorBytes);
  });

  test('each phase has what the step holds by then', () => {
    const { start, steps, thinned } = report(out, '--by', 'phase').byPhase;
    const { step, forward, backward, update } = steps.at(-1);
    assert.deepEqual([start.tensorBytes, steps.length, step, thinned], [0, STEPS, STEPS, false]);
    // The loss saves one more map, and a few scalars.
    const scalars = forward.tensorBytes - (AT_REST + INPUTS + sum(LAYERS, 'saved') + maps(SIZE, 1));
    assert.ok(scalars >= 0 && scalars < 64, `${scalars} bytes`);
    assert.equal(backward.tensorBytes, AT_REST + INPUTS + WEIGHTS + 4);
    assert.equal(update.tensorBytes, AT_REST);
  });

  test("each view's totals are the snapshot's, from the capture and from memprofile.txt", () => {
    const totals = {
      category: ({ byCategory }) =>
        sum(
          byCategory.categories.flatMap(({ roles }) => roles),
          'bytes',
        ),
      layer: ({ byLayer }) => sum([...byLayer.layers, byLayer.outsideLayers, byLayer.foldedRows], 'bytes'),
      line: ({ byLine }) => sum(byLine.lines, 'heldBytes') + byLine.withoutLineBytes,
    };
    for (const [by, totalOf] of Object.entries(totals)) {
      for (const args of [[out], [out, '--snapshot', 'step:3'], [path.join(out, 'memprofile.txt')]]) {
        const json = report(...args, '--by', by);
        assert.equal(totalOf(json), json.snapshot.devices[0].tensorBytes, `${by} of ${args}`);
      }
    }
  });

  test('the text gives the same figures', () => {
    const text = (by) => cli(['report', out, '--by', by]).stdout;
    assert.match(text('layer'), /^decoder \(6 layers\) +33\.84 KiB +33\.84 KiB +67\.69 KiB +6\.00 MiB /m);
    assert.match(text('line'), /^256\.00 KiB +~?64\.00 KiB +428\.33 KiB +\d+ +const masks = /m);
    assert.match(text('phase'), /^4 +train +9\.48 MiB +485\.78 KiB +172\.33 KiB /m);
    assert.match(text('category'), /^ {2}slot +24 +114\.88 KiB /m);
  });

  test('what needs the capture says so', () => {
    const by = (view) => cli(['report', path.join(out, 'memprofile.txt'), '--by', view]);
    const { status, stderr } = by('phase');
    assert.equal(status, 2);
    assert.match(stderr, /--by phase needs the capture/);
    for (const view of ['layer', 'line']) assert.match(by(view).stdout, /need the capture/);
  });

  test('the real pprof reads the stacks and the labels', {
    skip: !existsSync(pprofPath) && 'pprof is not set up',
  }, () => {
    const file = path.join(dir, 'memory.pb.gz');
    const top = (...args) => {
      const flags = ['-top', '-unit=B', '-nodefraction=0', ...args, file];
      const { status, stdout, stderr } = spawnSync(pprofPath, flags, { encoding: 'utf8' });
      assert.deepEqual([status, stderr], [0, '']);
      return stdout;
    };
    const { tensorBytes } = report(out).snapshot.devices[0];
    for (const target of [path.join(out, 'memprofile.txt'), out]) {
      cli(['report', target, '--format', 'pprof', '--output', file]);
      assert.match(top(), new RegExp(`100% of ${tensorBytes}B total`));
      assert.match(top('-lines'), new RegExp(` ${maps(SIZE, 3)}B .*unet\\.cjs:${lineOf('const images')}$`, 'm'));
      assert.match(top('-tagfocus=role=slot'), new RegExp(`accounting for ${2 * WEIGHTS}B`));
    }
    assert.match(top(), new RegExp(` ${WEIGHTS}B .* buildUnet$`, 'm'));
  });

  test('a source file that has changed or gone is not passed off as the one that ran', () => {
    appendFileSync(path.join(dir, 'unet.cjs'), '// later\n');
    assert.match(cli(['report', out, '--by', 'line']).stdout, /^unet\.cjs \(changed since the run began/m);
    rmSync(path.join(dir, 'unet.cjs'));
    assert.match(cli(['report', out, '--by', 'line']).stdout, /^unet\.cjs \(cannot be read here\)\n.*\n *57\.44 KiB/m);
  });
});
