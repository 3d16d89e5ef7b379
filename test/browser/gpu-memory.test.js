// What WebGL and WebGPU hold, and how they fail. Each case is a frame, so that all share one browser.
import assert from 'node:assert/strict';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { inPlainTab } from '../../scripts/page-site.mjs';
import {
  assertMatchesMeter,
  deviceAt,
  framesOf,
  gapAt,
  pageOf,
  profilePage,
  profilesIn,
  site,
  withBrowser,
} from '../support/pages.js';
import { cli, report } from '../support/programs.js';

const BOTH = ['webgl', 'webgpu'];
const FACE_API = 'node_modules/@vladmandic/face-api';

/** `body` starts on line 3. What it returns is printed with the meter's reading. */
const caseOf = (body) =>
  pageOf(`const truth = await measure(location.pathname.slice(1) + location.search, async () => {
${body.trim()}
});
console.log(JSON.stringify(truth));
parent.postMessage('done', '*');`);

/** The loop of pool-growth.js, with another way to make its thumbnail. */
const crops = (count, thumbnail, setUp = '') => `${setUp}
const photo = tf.fill([256, 256, 3], 1);
const bytes = [];
for (let crop = 0; crop < ${count}; crop++) {
  const side = 196 + 4 * crop;
  const thumbnail = tf.tidy(() => ${thumbnail});
  await thumbnail.data();
  thumbnail.dispose();
  bytes.push(tf.memory().numBytesInGPUAllocated ?? tf.memory().numBytesAllocatedInGPU);
}
return { bytes };`;
const sliced = (side) => `tf.image.resizeBilinear(photo.slice([0, 0, 0], [${side}, ${side}, 3]), [16, 16])`;
const CROPPED = 'tf.image.cropAndResize(photo.expandDims(0), [[0, 0, side / 256, side / 256]], [0], [16, 16])';

const CASES = {
  'crop-and-resize': [BOTH, crops(16, CROPPED)],
  'rounded-sizes': [BOTH, crops(16, sliced('Math.ceil(side / 32) * 32'))],
  'sizes-come-round': [['webgpu'], crops(24, sliced('196 + 4 * (crop % 12)'))],
  pool: [['webgl'], crops(10, sliced('side'))],
  'no-pool': [['webgl'], crops(10, sliced('side'), "tf.env().set('WEBGL_DELETE_TEXTURE_THRESHOLD', 0);")],
  slice: [
    ['webgl'],
    `
tf.env().set('WEBGL_PACK', false);
const whole = tf.tidy(() => tf.ones([256, 1024]).add(1));
const row = whole.slice([3, 0], [1, 1024]);
whole.dispose();
const unread = tf.zeros([1000]);`,
  ],
  'odd-tensors': [
    BOTH,
    `
const real = tf.randomUniform([64, 64]);
const complex = tf.complex(real, real.add(1));
const spectrum = tf.spectral.fft(complex);
const mask = real.greater(0.5);
const words = tf.tensor(['a', 'bc']);
const { tensorRef } = mask.cast('float32').dataToGPU();
await Promise.all([spectrum.data(), mask.data(), tf.real(spectrum).data()]);
const backend = tf.getBackend();
await tf.setBackend('cpu');
const moved = tf.ones([64, 64]);
await tf.setBackend(backend);
await moved.add(real).data();`,
  ],
  'frames-only': [
    ['webgl'],
    `
for (let frame = 0; frame < 8; frame++) {
  tf.tidy(() => void tf.ones([200]).add(frame));
  await new Promise(requestAnimationFrame);
}`,
  ],
  lost: [
    BOTH,
    `
for (let frame = 0; frame < 12; frame++) await tf.tidy(() => tf.ones([128, 128]).add(frame)).data();
const { gpgpu, device } = tf.backend();
const lost = device?.lost ?? new Promise((resolve) => gpgpu.gl.canvas.addEventListener('webglcontextlost', resolve));
device ? device.destroy() : gpgpu.gl.getExtension('WEBGL_lose_context').loseContext();
await lost;`,
  ],
  'over-the-limit': [
    BOTH,
    `
const { gpgpu, device } = tf.backend();
const side = device ? Math.sqrt(device.limits.maxBufferSize / 4) + 2 : 2 * gpgpu.gl.getParameter(gpgpu.gl.MAX_TEXTURE_SIZE) + 2;
try { tf.fill([Math.ceil(side), Math.ceil(side)], 1); } catch {}
return { side: Math.ceil(side) };`,
  ],
};

const faceApiPage = `<!doctype html><body><script src="meter.js"></script><script type="module">
import * as faceapi from './${FACE_API}/dist/face-api.esm.js';
globalThis.tf = faceapi.tf;
// Its own copy of TF.js has no WebGPU.
await new Promise((onload) => document.body.append(Object.assign(document.createElement('script'), { src: 'node_modules/@tensorflow/tfjs-backend-webgpu/dist/tf-backend-webgpu.es2017.min.js', onload })));
const truth = await measure(location.pathname.slice(1) + location.search, async () => {
  await faceapi.nets.tinyFaceDetector.loadFromUri('./${FACE_API}/model');
  const canvas = Object.assign(document.createElement('canvas'), { width: 160, height: 120 });
  canvas.getContext('2d').fillRect(40, 30, 60, 60);
  const scores = [];
  for (let frame = 0; frame < 6; frame++) {
    const options = new faceapi.TinyFaceDetectorOptions({ inputSize: 64, scoreThreshold: 1e-9 });
    scores.push((await faceapi.detectAllFaces(canvas, options)).map(({ score }) => score));
  }
  return { scores };
});
console.log(JSON.stringify(truth));
parent.postMessage('done', '*');
</script>`;

describe('on the GPU', withBrowser, () => {
  const addresses = Object.entries({ ...CASES, 'face-api': [BOTH] }).flatMap(([name, [backends]]) =>
    backends.map((backend) => `${name}.html?backend=${backend}`),
  );
  const files = Object.fromEntries(Object.entries(CASES).map(([name, [, body]]) => [`${name}.html`, caseOf(body)]));
  const dir = site({ ...files, 'face-api.html': faceApiPage, 'all.html': framesOf(addresses) });
  let found;
  before(() => {
    const run = profilePage(dir, ['run', 'all.html']);
    assert.equal(run.status, 0, run.stdout + run.stderr);
    const profiles = profilesIn(run.out);
    found = (name, backend) => {
      const address = `${name}.html?backend=${backend}`;
      return { profile: profiles[address], truth: run.printed.find(({ page }) => page === address) };
    };
  });

  for (const backend of BOTH) {
    test(`${backend}: a published model holds what the meter counts, has steps and is clean`, () => {
      const { profile, truth } = found('face-api', backend);
      assertMatchesMeter(profile, truth.end.gpu);
      assert.equal(deviceAt(profile, 'exit').tensorBytes, truth.end.tensorBytes);
      assert.equal(profile.steps, 5);
      assert.equal(profile.leaks.verdict, 'clean');
      assert.ok(gapAt(profile, 'exit')['free pool'] > 0);
    });

    test(`${backend}: each fix for a growing pool stops it`, () => {
      for (const name of ['crop-and-resize', 'rounded-sizes']) {
        const { profile, truth } = found(name, backend);
        assert.equal(profile.leaks.verdict, 'clean', name);
        assert.equal(truth.bytes.at(-1), truth.bytes.at(-6), name);
      }
    });

    test(`${backend}: complex, bool, string, moved and handed-over tensors leave nothing unexplained`, () => {
      const { profile, truth } = found('odd-tensors', backend);
      assertMatchesMeter(profile, truth.end.gpu);
      assert.equal(gapAt(profile, 'exit')["kernels' intermediates, in use"], undefined);
      assert.equal(gapAt(profile, 'exit')['data still on the CPU'], -3);
    });

    test(`${backend}: a lost GPU gets a post-mortem`, () => {
      const { profile, truth } = found('lost', backend);
      assert.equal(profile.outOfMemory.details.failure.source, 'gpu-lost');
      assert.equal(profile.outOfMemory.inUseBytes, truth.end.gpu.bytes);
      assert.equal(profile.outOfMemory.cause, 'leak');
      assert.match(cli(['report', profile.path]).stdout, /was lost[\s\S]*lost\.html:3/);
    });

    test(`${backend}: a tensor over the limit gets a post-mortem with its line`, () => {
      const { profile, truth } = found('over-the-limit', backend);
      const { cause, site: where, requestedBytes } = profile.outOfMemory;
      assert.deepEqual([cause, where], ['too-large', { file: path.join(dir, 'over-the-limit.html'), line: 5 }]);
      assert.equal(requestedBytes, 4 * truth.side ** 2);
    });
  }

  test("the published model's results are the same without the profiler", async () => {
    const { scores } = found('face-api', 'webgl').truth;
    assert.ok(scores[0].length > 0);
    assert.deepEqual((await inPlainTab(dir, 'face-api.html?backend=webgl')).scores, scores);
  });

  test('a pool that levels off is clean', () => {
    const { profile, truth } = found('sizes-come-round', 'webgpu');
    assert.ok(truth.bytes[11] > truth.bytes[1] + 2 ** 19);
    assert.equal(profile.leaks.verdict, 'clean');
  });

  test('turning the pool off saves just what was offered', () => {
    const [pooled, fixed] = ['pool', 'no-pool'].map((name) => found(name, 'webgl'));
    const [{ kind, bytes, fix }] = report(pooled.profile.path).savings;
    assert.match(fix, /tf\.env\(\)\.set\('WEBGL_DELETE_TEXTURE_THRESHOLD', 0\)/);
    assert.deepEqual([kind, bytes], ['allocator', pooled.truth.end.gpu.peakBytes - fixed.truth.end.gpu.peakBytes]);
    assert.deepEqual(fixed.profile.savings, []);
  });

  test('with the pool turned off, the shader programs that still pile up are a finding', () => {
    const { profile, truth } = found('no-pool', 'webgl');
    assertMatchesMeter(profile, truth.end.gpu);
    assert.equal(gapAt(profile, 'exit')['free pool'], undefined);
    const [{ kind, cause, site: where, evidence }, ...others] = profile.leaks.findings;
    assert.deepEqual([kind, cause, where.line, others], ['gpu-pool', 'program-growth', 8, []]);
    // One program filled the photo.
    assert.equal(evidence.programs, truth.end.gpu.programs - 1);
  });

  test("a slice is charged for its parent's texture, and data that no shader has read is on the CPU", () => {
    const { profile } = found('slice', 'webgl');
    const row = deviceAt(profile, 'exit').tensors.find(({ name }) => name === 'slice');
    assert.deepEqual([row.shape, row.bytes], [[1, 1024], 256 * 1024 * 4]);
    assert.equal(gapAt(profile, 'exit')['data still on the CPU'], -4000);
  });

  test('a loop that never reads has a step for each frame', () => {
    assert.equal(found('frames-only', 'webgl').profile.steps, 7);
  });
});
