// Profiles pages in the installed Chromium, by the command line.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { findBrowser } from '../../dist/src/node/page/find-browser.js';
import { copyPages } from '../../scripts/page-site.mjs';
import { cli, project } from './programs.js';

/** Options for a test that needs the browser. */
export const withBrowser = { skip: !findBrowser() && 'Chromium is not set up' };

/** A new folder that holds fixtures/pages, TF.js and `files`. */
export function site(files) {
  return copyPages(project(files));
}

/** A page that runs `script` as a module, with TF.js loaded. The script's first line is the page's line 2. */
export function pageOf(script) {
  const sources = ['tf.min.js', 'tf-backend-webgpu.min.js', 'meter.js'];
  const tags = sources.map((source) => `<script src="${source}"></script>`).join('');
  return `<!doctype html><body>${tags}<script type="module">\n${script.trim()}\n</script>`;
}

/** A page that opens each address in a frame of its own, and closes once each has posted it a message. */
export function framesOf(addresses) {
  return `<!doctype html><body><script type="module">
for (const src of ${JSON.stringify(addresses)}) {
  document.body.append(Object.assign(document.createElement('iframe'), { src }));
  await new Promise((resolve) => addEventListener('message', resolve, { once: true }));
}
close();
</script>`;
}

/** The profiles of a run, by the names of their pages, frames and workers. */
export function profilesIn(out) {
  const captures = readdirSync(out, { recursive: true }).filter((file) => file.endsWith('memprofile.capture'));
  const profiles = captures.map((capture) => ({
    ...openProfile(path.join(out, capture)),
    path: path.join(out, capture),
  }));
  return Object.fromEntries(profiles.map((profile) => [path.basename(profile.recording.run.command[0]), profile]));
}

let runs = 0;

/** Runs a command on a page in `dir`. `printed` is the JSON that the page logged, line by line. */
export function profilePage(dir, [command, ...args], options) {
  const out = path.join(dir, `out-${++runs}`);
  const ended = cli([command, '--output-dir', out, ...args], { cwd: dir, ...options });
  const lines = `${ended.stdout}\n${ended.stderr}`.split('\n').filter((line) => line.startsWith('{"'));
  return { ...ended, out, printed: lines.map((line) => JSON.parse(line)) };
}

export function deviceAt(profile, label) {
  return profile.snapshots.find((snapshot) => snapshot.label === label).devices[0];
}

export function gapAt(profile, label) {
  return Object.fromEntries(deviceAt(profile, label).gap.map(({ cause, bytes }) => [cause, bytes]));
}

/** `meter` is the page's own count of the graphics API's calls. */
export function assertMatchesMeter(profile, meter) {
  const { device, allocatedBytes } = deviceAt(profile, 'exit');
  assert.equal(allocatedBytes, meter.bytes);
  assert.equal(profile.recording.highest[`${device}/peak`], meter.peakBytes);
  assert.equal(profile.recording.latest[`${device}/programs`], meter.programs);
  for (const { label } of profile.snapshots) assert.equal(gapAt(profile, label).unexplained, 0, label);
}
