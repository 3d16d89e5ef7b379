// WebGPU in Node, through the `webgpu` package and the software GPU that comes with Chromium.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { assertMatchesMeter, profilesIn } from '../support/pages.js';
import { profileSource } from '../support/programs.js';

const CHROMIUM = '/usr/lib/chromium';
const DRIVER = `${CHROMIUM}/vk_swiftshader_icd.json`;
const withDriver = { skip: !existsSync(DRIVER) && "Chromium's Vulkan driver is not set up" };

const PROGRAM = `import { readFileSync } from 'node:fs';
import { create, globals } from 'webgpu';
Object.assign(globalThis, globals);
Object.defineProperty(globalThis, 'navigator', { value: { gpu: create([]), userAgent: '' } });
const meter = new Function(readFileSync('node_modules/../pages/meter.js') + '; return meterGpu()')();
const tf = await import('@tensorflow/tfjs-core');
await import('@tensorflow/tfjs-backend-webgpu');
await tf.setBackend('webgpu');
for (let rows = 100; rows < 116; rows++) {
  const sum = tf.tidy(() => tf.sum(tf.fill([rows, 256], 1)));
  await sum.data();
  sum.dispose();
}
console.log(JSON.stringify(meter));
process.exit();`;

test('WebGPU in Node is read as in a page, and is called a GPU', withDriver, () => {
  const run = profileSource(PROGRAM, {
    file: 'program.mjs',
    env: { VK_ICD_FILENAMES: DRIVER, LD_LIBRARY_PATH: CHROMIUM },
  });
  assert.equal(run.status, 0, run.stderr);
  assert.match(run.stderr, /^Peak GPU memory used: /m);
  const profile = profilesIn(run.out)['program.mjs'];
  assertMatchesMeter(profile, JSON.parse(run.stdout));
  assert.deepEqual(
    profile.leaks.findings.map(({ kind, site }) => [kind, site.line]),
    [['gpu-pool', 10]],
  );
});
