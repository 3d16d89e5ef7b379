// The page as a new user tries it. Each test is one thing that they do, and what they should get.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { renderDiffHtml } from '../../../dist/reporters/html/diff-page.js';
import { renderProfileHtml } from '../../../dist/reporters/html/profile-page.js';
import { diffProfiles } from '../../../dist/src/core/diff/compare.js';
import { formatBytes } from '../../../dist/src/core/units.js';
import { readPageAssets } from '../../../dist/src/node/output/page-assets.js';
import { dragAcross, inBrowser, openPage, pickStep, readOutAt, stepsInView } from '../../support/browser.js';
import { MadeUpRun } from '../../support/made-up-runs.js';
import { cli, native, profileSource, project, report } from '../../support/programs.js';

const MIB = 1024 ** 2;
const pageOf = (run) => renderProfileHtml(run.profile(), null, readPageAssets());
const textOf = (page, selector) => page.locator(selector).first().innerText();
const rowsOf = (page, table) =>
  page
    .locator(`${table} tbody tr`)
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

const LEAKS_UNTIL_IT_DIES = `const tf = require('@tensorflow/tfjs-node-gpu');
const layers = [tf.layers.conv2d({ filters: 8, kernelSize: 3, inputShape: [8, 8, 3] })];
layers.push(tf.layers.conv2d({ filters: 48, kernelSize: 3 }), tf.layers.conv2d({ filters: 16, kernelSize: 3 }));
const [model, optimizer, xs] = [tf.sequential({ layers }), tf.train.sgd(0.01), tf.ones([2, 8, 8, 3])];
for (let step = 0; step < 200; step++) {
  const noise = tf.scalar(step).broadcastTo([512, 512]);
  optimizer.minimize(() => model.apply(xs).mean().add(noise.square().mean()));
}`;

describe('a training that leaks 1 MiB a step until it runs out of memory', {
  skip: inBrowser.skip || native.skip,
}, () => {
  let out;
  let html;
  before(() => {
    ({ out } = profileSource(LEAKS_UNTIL_IT_DIES, { runArgs: ['--memory-limit', '96MiB'] }));
    html = readFileSync(path.join(out, 'memprofile.html'), 'utf8');
  });

  test("the leak's box has the evidence and the fix, and sends the reader nowhere else", async () => {
    const { page } = await openPage(html);
    const [finding] = JSON.parse(cli(['leaks', out, '--format', 'json']).stdout).findings;
    const box = await textOf(page, '#leaks');
    assert.match(box, /Leak at program\.cjs:6/);
    assert.match(box, /Evidence\s+.*Never read again.*Grew \d+ times/);
    assert.ok(box.includes(finding.fix), box);
    assert.doesNotMatch(box, /tfjs-memlab|`/);
    assert.equal(await page.locator('pre').count(), 0);
  });

  test('step 10 and then step 50 show what grew between them, with one row for one leak', async () => {
    const { page, faults } = await openPage(html);
    await pickStep(page, 10);
    assert.equal(await page.locator('#changes').isVisible(), false);
    await pickStep(page, 50);
    assert.equal(
      await textOf(page, '#changes h3'),
      'From the end of step 10 to the end of step 50, the tensors grew by 40.00 MiB',
    );
    const isLeak = (row) => row.includes('(512, 512)');
    const [grown, ...others] = (await rowsOf(page, '#changes')).filter(isLeak);
    assert.deepEqual([grown.slice(1, 3), others], [['+40.00 MiB', '+40'], []]);
    assert.match(grown.at(-1), /^program\.cjs:6/);
    const alive = (await rowsOf(page, '#tensors > .tensor-table')).filter(isLeak);
    assert.deepEqual(
      alive.map((row) => row[2]),
      ['50'],
    );

    await page.getByLabel('Keep comparing with the end of step 10').check();
    await pickStep(page, 4);
    assert.match(await textOf(page, '#changes h3'), /step 4 to the end of step 10, the tensors grew by 6\.00 MiB/);
    assert.deepEqual(faults, []);
  });

  test('it opens on the failing moment, with its holders in a real table', async () => {
    const { page } = await openPage(html);
    const { step, devices } = report(out, '--snapshot', 'oom').snapshot;
    const atFailure = `at the failure${step === null ? '' : ` (step ${step})`}`;
    assert.equal(await textOf(page, 'h1'), `${formatBytes(devices[0].tensorBytes)} of tensors ${atFailure}`);
    assert.equal(await textOf(page, '#tensors h2'), `${formatBytes(devices[0].tensorBytes)} ${atFailure}`);
    assert.match(await textOf(page, '#run .read-out'), new RegExp(`^In step ${step}, which ran out of memory`));
    assert.equal(await textOf(page, '#out-of-memory h2'), 'This run ran out of memory: a leak');
    const [largest] = await rowsOf(page, '#out-of-memory');
    assert.ok(
      largest.some((cell) => cell.startsWith('program.cjs:6')),
      largest.join(),
    );
    assert.doesNotMatch(await textOf(page, 'main'), /~|\(leak\)/);
  });
});

describe('the chart of 3,000 steps', inBrowser, () => {
  let html;
  before(() => {
    const run = new MadeUpRun();
    const kind = run.make('leak', 4096);
    for (let step = 1; step <= 3000; step++) {
      run.change(kind, 1);
      // The first steps are slow, so that a step lies elsewhere by time than by step.
      run.point({ passing: MIB, allocated: 20 * MIB, afterMs: step <= 500 ? 20 : 2 });
    }
    run.snapshot('peak', 3000);
    run.snapshot('exit', null);
    html = pageOf(run);
  });
  const assertNear = (actual, expected, slack) =>
    assert.ok(
      actual.every((step, at) => Math.abs(step - expected[at]) <= slack),
      `${actual} is not ${expected}`,
    );

  test('zooming out undoes zooming in, at either end, and a drag is zoomed where it lies', async () => {
    const { page, faults } = await openPage(html);
    const press = async (...keys) => {
      for (const key of keys) await page.locator('#run .chart').press(key);
    };
    for (const [end, zoomed] of [
      ['End', [2625, 3000]],
      ['Home', [1, 375]],
    ]) {
      await press(end, '+', '+', '+');
      assertNear(await stepsInView(page), zoomed, 5);
      await press('-', '-', '-');
      assertNear(await stepsInView(page), [1, 3000], 6);
      assert.equal(await page.getByRole('button', { name: 'Reset zoom' }).count(), 0);
    }
    await dragAcross(page, 0.4, 0.6);
    assertNear(await stepsInView(page), [1200, 1800], 8);
    await press('+');
    assertNear(await stepsInView(page), [1350, 1650], 8);
    assert.deepEqual(faults, []);
  });

  test('the stretch in view stays when the series, a line or the axis changes', async () => {
    const { page } = await openPage(html);
    await dragAcross(page, 0.4, 0.6);
    const stretch = await stepsInView(page);
    await page.getByLabel('Draw the allocated line').click();
    assert.deepEqual(await stepsInView(page), stretch);
    for (const name of ['End of each step', 'By time', 'Peak of each step', 'By step']) {
      await page.getByRole('button', { name }).click();
      assertNear(await stepsInView(page), stretch, 8);
    }
  });

  test('after Back, the controls match the data', async () => {
    const { page } = await openPage(html);
    const state = async () => ({
      title: await textOf(page, '#tensors h2'),
      rows: await rowsOf(page, '#tensors > .tensor-table'),
      fields: await page
        .locator('input, select')
        .evaluateAll((fields) => fields.map((field) => (field.type === 'checkbox' ? field.checked : field.value))),
    });
    const opening = await state();
    await page.getByLabel('Snapshot').selectOption('exit');
    await pickStep(page, 1);
    await page.getByRole('searchbox').fill('nothing like this');
    await page.getByLabel('Draw the allocated line').click();
    await page.goto(pathToFileURL(path.join(project({ 'other.html': 'elsewhere' }), 'other.html')).href);
    await page.goBack();
    // The browser refills a form just after the page has loaded.
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
    assert.deepEqual(await state(), opening);
  });

  test('on a phone, a finger drags to zoom, two pinch, and a tap picks a step', async () => {
    const { page, faults } = await openPage(html, {
      viewport: { width: 390, height: 800 },
      hasTouch: true,
      isMobile: true,
    });
    const over = page.locator('#run .u-over');
    await over.scrollIntoViewIfNeeded();
    const { x, y, width } = await over.boundingBox();
    const devtools = await page.context().newCDPSession(page);
    const touch = (type, places) =>
      devtools.send('Input.dispatchTouchEvent', {
        type,
        touchPoints: places.map((place, id) => ({ id, x: x + place * width, y: y + 100 })),
      });
    const move = async (from, to) => {
      await touch('touchStart', from);
      for (const part of [0.25, 0.5, 0.75, 1])
        await touch(
          'touchMove',
          from.map((at, id) => at + part * (to[id] - at)),
        );
      await touch('touchEnd', []);
    };
    await move([0.4, 0.6], [0.1, 0.9]);
    assertNear(await stepsInView(page), [1125, 1875], 30);
    await page.getByRole('button', { name: 'Reset zoom' }).tap();
    await move([0.2], [0.6]);
    assertNear(await stepsInView(page), [600, 1800], 30);
    // The click comes some time after a tap, and Chromium drops a tap that only stops the fling of the drag before it.
    const picked = async () => Number(await page.getByRole('spinbutton').inputValue());
    for (let taps = 0; taps < 10 && (await picked()) === 0; taps++) {
      await over.tap();
      await page.waitForTimeout(500);
    }
    assertNear([await picked()], [1200], 30);
    assert.deepEqual(faults, []);
  });
});

test('by time, hovering reads the point that is drawn there', inBrowser, async () => {
  const run = new MadeUpRun();
  for (const [step, afterMs] of [
    [1, 10],
    [2, 1000],
    [3, 8000],
    [4, 1000],
  ]) {
    run.make(`kept ${step}`, MIB);
    run.point({ passing: step * MIB, afterMs });
  }
  run.snapshot('peak', 4);
  const { page } = await openPage(pageOf(run));
  await page.getByRole('button', { name: 'By time' }).click();
  // Step 3 runs from a tenth of the way to nine tenths. Its peak is drawn there, and so is what step 2 left.
  for (const place of [0.15, 0.85]) assert.match(await readOutAt(page, place), /^Step 3: 6\.00 MiB/);
  await page.getByRole('button', { name: 'End of each step' }).click();
  for (const place of [0.15, 0.85]) assert.match(await readOutAt(page, place), /^Step 2: 2\.00 MiB/);
});

test('a use after dispose has a box of its own', () => {
  const program = `const tf = require('@tensorflow/tfjs'); const x = tf.ones([2]); x.dispose();\nx.dataSync();`;
  const html = readFileSync(path.join(profileSource(program).out, 'memprofile.html'), 'utf8');
  assert.match(html, /id="disposed-uses">.*?Use after dispose at program\.cjs:2/);
});

function longNamedRun(size) {
  const run = new MadeUpRun({ script: `/project/${'deep/'.repeat(12)}train.js` });
  const layer = 'StatefulPartitionedCall/sequential/MobilenetV2/expanded_conv_16/depthwise/BatchNorm/FusedBatchNormV3';
  run.make(`${layer}/${'ReadVariableOp'.repeat(6)}`, size * MIB, {
    layer,
    shape: [size, 128, 128, 16],
    inferred: true,
  });
  for (const shape of [[3, 3, 8, 16], [3, 3, 48, 16], [16, 8, 3, 3], [3, 3, 8, 160], [1, 3, 3, 8, 16], [16]]) {
    run.make('conv/kernel', 4 * size, { shape, category: 'parameter', role: 'trainable', layer: 'conv' });
  }
  for (let step = 0; step < 3; step++) run.point({ allocated: 2 * size * MIB });
  run.snapshot('peak', 3, 2 * size * MIB);
  return run;
}

test('each name lies beside its figure, and no column is cut off, at any width', inBrowser, async () => {
  const [before, after] = [100, 1000].map((size) => ({ name: 'run', profile: longNamedRun(size).profile() }));
  const misfits = () => {
    const isCut = (box) => box.scrollWidth > box.clientWidth + 1;
    const cut = [document.documentElement, ...document.querySelectorAll('section, .scroll')].filter(isCut);
    const rows = [...document.querySelectorAll('.rows tbody tr')];
    const apart = rows.filter((row) => {
      const [name, figure] = ['.name', '.lead'].map((cell) => row.querySelector(cell).getBoundingClientRect());
      return figure.top >= name.bottom || name.top >= figure.bottom || Math.max(name.right, figure.right) > innerWidth;
    });
    return rows.length === 0 ? ['no rows'] : [...cut, ...apart].map(({ textContent }) => textContent.slice(0, 80));
  };
  for (const html of [renderDiffHtml(diffProfiles(before, after, {})), pageOf(longNamedRun(100))]) {
    const { page } = await openPage(html);
    for (const width of [1280, 1100, 768, 390]) {
      await page.setViewportSize({ width, height: 900 });
      assert.deepEqual(await page.evaluate(misfits), [], `at ${width} px`);
    }
  }
});

test('a search for a shape finds that shape alone, however it is typed', inBrowser, async () => {
  const { page } = await openPage(pageOf(longNamedRun(100)));
  const shapesFor = async (query) => {
    await page.getByRole('searchbox').fill(query);
    return (await page.locator('#tensors td[data-title=Shape]').allTextContents()).sort();
  };
  for (const query of ['(3, 3, 8, 16)', '[3,3,8,16]', ' KERNEL ( 3, 3, 8, 16 ) ', '(3, 3, 8, 16']) {
    assert.deepEqual(await shapesFor(query), ['(3, 3, 8, 16)'], query);
  }
  assert.deepEqual(await shapesFor('8, 16'), ['(1, 3, 3, 8, 16)', '(3, 3, 8, 16)']);
  assert.deepEqual(await shapesFor('(16,)'), ['(16,)']);
});
