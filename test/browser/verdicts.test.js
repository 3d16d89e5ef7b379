// The pages of fixtures/pages, against their model-labelled verdicts and their own meter.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertMatchesMeter, deviceAt, gapAt, profilePage, profilesIn, site, withBrowser } from '../support/pages.js';
import { cli, report } from '../support/programs.js';

const dir = site();
const expected = JSON.parse(readFileSync(path.join(dir, 'expected.json'), 'utf8'));
const folders = {};

for (const backend of ['webgl', 'webgpu']) {
  for (const [name, { verdict, kind, line }] of Object.entries(expected)) {
    test(`${name} on ${backend} is ${verdict}, and holds what its own meter counts`, withBrowser, () => {
      const run = profilePage(dir, ['leaks', `${name}.html?backend=${backend}`, '--format', 'json']);
      assert.equal(run.status, verdict === 'leak' ? 1 : 0, run.stderr);
      const leaks = JSON.parse(run.stdout);
      const truth = run.printed.find(({ page }) => page === name);
      assert.equal(leaks.verdict, verdict);
      assert.deepEqual(
        leaks.findings.map((finding) => [finding.kind, finding.site, finding.tensors]),
        kind ? [[kind, { file: path.join(dir, `${name}.js`), line }, truth.leakedTensors]] : [],
      );
      if (kind === 'tensor') assert.equal(leaks.findings[0].bytes, truth.leakedBytes);

      const [profile] = Object.values(profilesIn(run.out));
      assertMatchesMeter(profile, truth.end.gpu);
      assert.equal(deviceAt(profile, 'exit').tensorBytes, truth.end.tensorBytes);
      // A loop of bare ops is known for one only as it comes round, so its first two passes are one step.
      assert.equal(profile.steps, truth.steps ?? truth.iterations - 1);
      if (truth.weightBytes) assert.equal(deviceAt(profile, 'exit').categories.parameter, truth.weightBytes);
      if (name === 'camera-leak' && backend === 'webgl') {
        const padding = gapAt(profile, 'exit')['packing and padding'];
        assert.ok(Math.abs(padding - (9_216_000 - 6_912_000)) < 1000, `${padding} bytes of padding`);
      }
      folders[`${name} ${backend}`] = run.out;
    });
  }
}

test("a page's folder is that of any run, and report and diff open it", withBrowser, () => {
  const out = folders['camera-leak webgl'];
  assert.ok(existsSync(path.join(out, 'memprofile.html')));
  const text = path.join(out, 'memprofile.txt');
  assert.match(readFileSync(text, 'utf8'), /^Peak GPU memory used: 9\.06MB$/m);
  const [fromText, fromCapture] = [text, out].map((target) => report(target).snapshot.devices[0]);
  assert.equal(fromText.allocatedBytes, fromCapture.allocatedBytes);
  assert.deepEqual(fromText.gap, fromCapture.gap);
  const diff = cli(['diff', folders['cnn-train webgl'], out]);
  assert.match(diff.stdout, /camera-leak\.js:12/, diff.stderr);
});
