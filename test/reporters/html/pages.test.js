import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { renderDiffHtml } from '../../../dist/reporters/html/diff-page.js';
import { renderProfileHtml } from '../../../dist/reporters/html/profile-page.js';
import { diffProfiles } from '../../../dist/src/core/diff/compare.js';
import { selectSnapshot } from '../../../dist/src/core/profile.js';
import { formatBytes } from '../../../dist/src/core/units.js';
import { readPageAssets } from '../../../dist/src/node/output/page-assets.js';
import { inBrowser, openPage } from '../../support/browser.js';
import { MadeUpRun } from '../../support/made-up-runs.js';
import { cli, fixtures, native, profileSource, report } from '../../support/programs.js';

const MIB = 1024 ** 2;
const HOSTILE = '</script><!--<script>"\'&<img src=x onerror=console.log(1)>';
const pageOf = (profile, assets = readPageAssets()) => renderProfileHtml(profile, selectSnapshot(profile), assets);
const textOf = (page, selector) => page.locator(selector).first().textContent();
const column = (page, number) => page.locator(`#tensors tbody td:nth-child(${number})`).allTextContents();

/** How many pixels of a chart have one of the stylesheet's colours, within the upper `part` of its height. */
function pixelsOf(page, section, name, part = 1) {
  const count = (canvas, [variable, share]) => {
    const pen = document.createElement('canvas').getContext('2d');
    pen.fillStyle = getComputedStyle(canvas).getPropertyValue(variable);
    pen.fillRect(0, 0, 1, 1);
    const wanted = pen.getImageData(0, 0, 1, 1).data;
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height * share);
    let found = 0;
    for (let at = 0; at < data.length; at += 4) {
      if (data[at + 3] > 100 && [0, 1, 2].every((band) => Math.abs(data[at + band] - wanted[band]) < 12)) found++;
    }
    return found;
  };
  return page.locator(`${section} canvas`).evaluate(count, [`--${name}`, part]);
}

describe("a U-Net's page", { skip: inBrowser.skip || native.skip }, () => {
  let out;
  let html;
  let peakBytes;
  before(() => {
    ({ out } = profileSource(readFileSync(path.join(fixtures, 'unet.cjs'), 'utf8')));
    html = readFileSync(path.join(out, 'memprofile.html'), 'utf8');
    peakBytes = report(out).snapshot.devices[0].tensorBytes;
  });

  test("its totals are the snapshot's, and it draws in light and in dark with no network", async () => {
    const { page, faults } = await openPage(html);
    for (const selector of ['h1', '#run .read-out', '#anatomy .legend', '#gap', '.icicle button', '[role=status]']) {
      assert.ok((await textOf(page, selector)).includes(formatBytes(peakBytes)), selector);
    }
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
      assert.ok((await pixelsOf(page, '#run', 'activation')) > 5000, colorScheme);
      assert.ok((await pixelsOf(page, '#anatomy', 'after')) > 5000, colorScheme);
    }
    assert.deepEqual(faults, []);
  });

  test('the keyboard chooses a step, walks the ops and zooms the icicle', async () => {
    const { page, faults } = await openPage(html);
    await page.locator('#anatomy .chart').press('End');
    assert.match(await textOf(page, '#anatomy .read-out'), /, update$/);

    await page.locator('.icicle button').first().focus();
    for (const key of ['ArrowDown', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
    assert.match(await textOf(page, '.icicle :focus'), /^encoder /);
    assert.equal(await page.locator('.icicle button', { hasText: 'decoder' }).count(), 0);
    await page.getByRole('button', { name: 'By line' }).press('Enter');
    assert.match(await textOf(page, '.icicle'), /program\.cjs:\d+/);

    await page.locator('#run .chart').focus();
    for (const key of ['End', 'ArrowLeft']) await page.keyboard.press(key);
    const { tensorBytes } = report(out, '--snapshot', 'step:3').snapshot.devices[0];
    assert.equal(await textOf(page, '#tensors h2'), `${formatBytes(tensorBytes)} at the end of step 3`);
    assert.deepEqual(faults, []);
  });

  test('the table sorts and searches', async () => {
    const { page } = await openPage(html);
    await page.getByRole('searchbox').fill('KERNEL parameter');
    assert.deepEqual(await column(page, 2), ['27.00 KiB', '18.00 KiB', '6.75 KiB', '4.50 KiB', '864 B', '32 B']);
    await page.getByRole('button', { name: 'Name' }).click();
    assert.equal((await column(page, 1))[0], 'bottleneck/kernel');
  });

  test('a page from memprofile.txt has the tensors, and says what needs the capture', async () => {
    const { page, faults } = await openPage(
      cli(['report', path.join(out, 'memprofile.txt'), '--format', 'html']).stdout,
    );
    assert.match(await textOf(page, 'main'), /need the capture/);
    assert.equal(await textOf(page, '#tensors h2'), `${formatBytes(peakBytes)} at the peak (step 2)`);
    assert.deepEqual(faults, []);
  });
});

test('100,000 steps that each leak a tensor of its own stay under 5 MB, with their spike', inBrowser, async () => {
  const run = new MadeUpRun();
  run.make('weights', 100 * MIB, { category: 'parameter', role: 'trainable' });
  for (let step = 1; step <= 100_000; step++) {
    run.make(`<${step}>`.padEnd(60, '層'), 4);
    run.point({ passing: step === 54_321 ? 700 * MIB : MIB, allocated: 110 * MIB, limit: 1024 * MIB });
  }
  const op = (at) => ({
    op: 'add',
    layer: `${at}`.padEnd(200, '<'),
    phase: 'forward',
    afterBytes: 1e12,
    peakBytes: 1e12,
  });
  run.add({ type: 'anatomy', step: 54_321, ops: Array.from({ length: 12_000 }, (_, at) => op(at)) });
  const html = pageOf(run.profile());
  assert.ok(Buffer.byteLength(html) < 5_000_000, `${Buffer.byteLength(html)} bytes`);

  const { page, faults } = await openPage(html);
  assert.match(await textOf(page, '#run .read-out'), /^Step 54321: 800\.21 MiB/);
  assert.ok((await pixelsOf(page, '#run', 'activation', 0.5)) > 20, 'the spike is drawn');
  assert.ok((await pixelsOf(page, '#run', 'bad')) > 300, 'the limit is drawn');
  await page.locator('#run .chart').press('Enter');
  assert.match(await textOf(page, '#run .read-out a'), /54,322 tensors alive at the end of step 54321/);
  assert.match(await textOf(page, '#tensors > .note'), /folded/);
  await page.getByRole('spinbutton').fill('54322');
  await page.keyboard.press('Enter');
  assert.match(await textOf(page, '#tensors > .note'), /Step 54322 was thinned out/);
  assert.deepEqual(faults, []);
});

function hostileProfile(bytes) {
  const run = new MadeUpRun({ script: HOSTILE });
  run.make(HOSTILE, bytes, { layer: HOSTILE });
  run.add({ type: 'warning', message: HOSTILE });
  run.point();
  const op = { op: HOSTILE, layer: HOSTILE, phase: 'forward', afterBytes: bytes, peakBytes: bytes };
  run.add({ type: 'anatomy', step: 1, ops: [op] });
  run.snapshot(HOSTILE, 1);
  run.snapshot('peak', 1);
  return run.profile();
}

test('a name that looks like HTML stays text', inBrowser, async () => {
  const { page, faults } = await openPage(pageOf(hostileProfile(400)));
  for (const selector of [
    'title',
    'header',
    '#headline',
    '#anatomy .read-out',
    '.icicle',
    'select',
    '#tensors tbody',
  ]) {
    assert.ok((await textOf(page, selector)).includes(HOSTILE), selector);
  }
  assert.deepEqual([await page.locator('img').count(), await page.locator('script').count(), faults], [0, 2, []]);
});

test("the diff's page leads with the verdict, and its names stay text", inBrowser, async () => {
  const [before, after] = [400, 4000].map((bytes) => ({ name: HOSTILE, profile: hostileProfile(bytes) }));
  const { page, faults } = await openPage(renderDiffHtml(diffProfiles(before, after, {})));
  assert.match(await textOf(page, '.verdict'), /the tensors grew by 3\.52 KiB/);
  assert.ok((await textOf(page, 'td.wraps')).includes(HOSTILE));
  assert.deepEqual([await page.locator('img, script').count(), faults], [0, []]);
});

test('a leak is in the headline, before any chart', () => {
  const program = "const tf = require('@tensorflow/tfjs'); for (let step = 0; step < 300; step++) tf.zeros([1024]);";
  const html = readFileSync(path.join(profileSource(program).out, 'memprofile.html'), 'utf8');
  assert.match(html.slice(0, html.indexOf('</section>')), /This run (leaks|may leak)[\s\S]*program\.cjs:1/);
});

test('a build with no bundle still writes the headline, and says what is missing', () => {
  assert.match(pageOf(hostileProfile(400), null), /<h1>400 B [\s\S]*built without the page's script/);
});
