import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { dragAcross, inBrowser, openAddress, pickStep, stepsInView } from '../support/browser.js';
import { project } from '../support/programs.js';
import { startWatch, writingRun } from './watching.js';

const KIB = 1024;

test("the page follows the run by itself, and keeps the reader's zoom and selection", inBrowser, async () => {
  const dir = project();
  const watch = await startWatch(dir);
  const { page, faults } = await openAddress(watch.url);
  const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor({ timeout: 180_000 });
  const textOf = (selector) => page.locator(selector).first().innerText();
  await shows('#live', 'Waiting for a program');

  const run = writingRun(dir, { runId: '1' });
  run.make('weights', 100 * KIB, { layer: 'dense' });
  const kind = run.make('kept', KIB, { layer: 'conv' });
  let steps = 0;
  const runUntil = async (until) => {
    for (; steps < until; steps++) {
      if (steps > 0) run.change(kind, 1);
      run.point();
    }
    run.snapshot('peak', steps);
    await shows('h1', `(step ${steps})`);
  };
  await runUntil(100);
  await page.locator('.icicle button', { hasText: 'conv' }).first().click();
  await runUntil(200);
  assert.equal(await textOf('#tensors h2'), '300.00 KiB at the peak (step 200)');
  assert.deepEqual(await stepsInView(page), [1, 200]);
  assert.match(await textOf('.icicle :focus'), /^conv 200\.00 KiB/);
  assert.equal(await page.locator('.icicle button', { hasText: 'dense' }).count(), 0);

  await dragAcross(page, 0.2, 0.6);
  await pickStep(page, 50);
  await pickStep(page, 90);
  await page.getByRole('button', { name: 'End of each step' }).click();
  await page.getByRole('searchbox').fill('kept');
  const readerState = async () => ({
    stretch: await stepsInView(page),
    texts: await Promise.all(['#tensors h2', '#changes', '#tensors > .tensor-table', '#run .read-out'].map(textOf)),
    focused: await page.evaluate(() => document.activeElement.value),
  });
  const before = await readerState();
  await runUntil(300);
  assert.deepEqual(await readerState(), before);
  assert.match(before.texts[1], /step 50 to the end of step 90, the tensors grew by 40\.00 KiB/);

  const worker = writingRun(path.join(dir, 'memprofile-process-1-worker-3'), { runId: '1', threadId: 3 });
  worker.make('of the worker', 7 * KIB);
  worker.point();
  await page.getByRole('link', { name: /^worker 3 of process/ }).click({ timeout: 180_000 });
  await shows('#tensors', 'of the worker');
  assert.deepEqual(faults, []);

  await watch.stop();
  await shows('[role=alert]', 'no longer up to date');
  assert.match(await textOf('h1'), /^7\.00 KiB/);
});
