// Opens pages in headless Chromium, with no network.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { chromiumCommand } from '../../scripts/test-tools/chromium.mjs';
import { project } from './programs.js';

const command = chromiumCommand();
/** Options for a test that needs the browser. */
export const inBrowser = { skip: !command && 'Chromium is not set up' };

let launched;
after(async () => (await launched)?.close());

/** `faults` gathers the page's errors, and anything that it tries to load from another address. */
export async function openAddress(url, options = {}) {
  const folders = process.env.PATH.split(path.delimiter);
  const executablePath = folders.map((folder) => path.join(folder, command)).find((file) => existsSync(file));
  launched ??= chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  const page = await (await launched).newPage({ viewport: { width: 1240, height: 900 }, ...options });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.type() !== 'warning' && faults.push(message.text()));
  page.on('request', (request) => request.url().split('?')[0] !== url && faults.push(request.url()));
  await page.goto(url);
  return { page, faults };
}

export function openPage(html, options = {}) {
  const url = pathToFileURL(path.join(project({ 'page.html': html }), 'page.html')).href;
  return openAddress(url, { offline: true, ...options });
}

export async function pickStep(page, step) {
  await page.getByRole('spinbutton').fill(String(step));
  await page.keyboard.press('Enter');
}

/** Moves the mouse to `place` across the run's chart, from 0 to 1. */
async function pointAt(page, place) {
  const over = page.locator('#run .u-over');
  await over.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await over.boundingBox();
  await page.mouse.move(x + 1 + place * (width - 2), y + height / 2, { steps: 2 });
}

export async function readOutAt(page, place) {
  await pointAt(page, place);
  return page.locator('#run .read-out b').textContent();
}

export async function dragAcross(page, from, to) {
  await pointAt(page, from);
  await page.mouse.down();
  await pointAt(page, to);
  await page.mouse.up();
}

/** The steps at the two ends of the run's chart, as a reader finds them by hovering. */
export async function stepsInView(page) {
  const steps = [];
  for (const place of [0, 1]) steps.push(Number(/^Step (\d+)/.exec(await readOutAt(page, place))?.[1]));
  await page.mouse.move(0, 0);
  return steps;
}
