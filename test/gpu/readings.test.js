import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { MIB, onCard, profileOnCard, withLibraries } from '../support/card.js';
import { cli, project, report } from '../support/programs.js';

const figures = (parts) => Object.fromEntries(parts.map(({ cause, bytes }) => [cause, bytes]));
const sourceOf = ({ out }) => report(out).snapshot.devices[0].allocatedSource;
/** Its input, its result and a copy of each take 16 MiB apiece. */
const CONVOLVE = 'tf.tidy(() => void tf.conv2d(tf.fill([1, 512, 512, 16], 1), tf.fill([3, 3, 16, 16], 1), 1, "same"));';

describe('on the card', { ...onCard, concurrency: 3 }, () => {
  test('the pool, the context and other processes are told apart', async () => {
    const { out, said } = await profileOnCard('floats(200).dispose(); floats(100);', { CARD_OTHERS_MIB: '300' });
    const [{ device, allocatedSource, beyond }] = report(out, '--snapshot', 'exit').snapshot.devices;
    assert.deepEqual([device, allocatedSource], ['gpu:0', 'BFC allocator']);
    const { 'CUDA context': context, 'other processes': others, 'free on the card': free } = figures(beyond);
    assert.deepEqual([context, others, free], [600 * MIB, 300 * MIB, 1536 * MIB]);
    assert.match(said, / Peak GPU memory used: 200\.00MB \(the BFC allocator's own peak\) program/);
    assert.match(said, /TensorFlow has taken the whole card/);
  });

  test("autotuning is kept out of the peak and of a leak's headroom, and a leak on the host has the host's", async () => {
    const { out, said } = await profileOnCard(
      `const { markStep } = require('tfjs-memlab');
      for (let turn = 0; turn < 40; turn++) {
        tf.fill([2 ** 18], 1);
        tf.zeros([2 ** 19], 'int32');
        ${CONVOLVE}
        markStep();
      }`,
      { CARD_WORKSPACE_MIB: '2048' },
    );
    assert.match(said, /Peak GPU memory used: 104\.\d+MB .* autotuning tried its algorithms, the peak was 2\.06 GiB/);
    const { findings } = JSON.parse(cli(['leaks', '--format', 'json', out]).stdout);
    const [onGpu, onHost] = [4, 5].map((line) => findings.find(({ site }) => site.line === line).growth);
    assert.deepEqual([onGpu.limitBytes, onGpu.left], [6056 * MIB, 6056 - 105]);
    assert.ok(onHost.isHostLimit && onHost.limitBytes !== onGpu.limitBytes);
  });

  test('a convolution that runs only once still counts its own copies', async () => {
    const { said } = await profileOnCard(CONVOLVE, { CARD_WORKSPACE_MIB: '2048' });
    assert.match(said, /Peak GPU memory used: 64\.\d+MB .* the peak was 2\.06 GiB/);
  });

  test('a fall-back to the CPU is told first, and is over once the library is there', async () => {
    const { env, add } = withLibraries((name) => name !== 'libcudnn.so.8');
    Object.assign(env, { XDG_CACHE_HOME: project(), CARD_EXCLUSIVE_LOCK: path.join(project(), 'lock') });
    const fallen = await profileOnCard('floats(1);', env);
    const told =
      /fell back to the CPU, though there is a card \(Stand-in card\): TensorFlow could not load libcudnn\.so\.8\./;
    // It is said before the summary. On a busy machine the notice of a slow proof comes sooner still.
    assert.match(fallen.stderr.split('\n\n')[0], told);
    assert.match(cli(['report', fallen.out]).stdout.replace(/\s+/g, ' ').split('Peak CPU')[0], told);
    assert.match(readFileSync(path.join(fallen.out, 'memprofile.html'), 'utf8').split('<h1>')[0], told);
    assert.deepEqual(report(fallen.out).fallback.missingLibraries, ['libcudnn.so.8']);
    add('libcudnn.so.8');
    const mended = await profileOnCard('floats(1);', env);
    assert.deepEqual([sourceOf(mended), report(mended.out).fallback], ['BFC allocator', null]);
  });

  test('a card that the user has hidden is no fall-back', async () => {
    const { out, said } = await profileOnCard('floats(1);', { CUDA_VISIBLE_DEVICES: '-1' });
    assert.deepEqual([report(out).fallback, /fell back/.test(said)], [null, false]);
  });

  test('a slow proof says so, and a wrong one is dropped even where it cannot be made again', async () => {
    const env = { XDG_CACHE_HOME: project(), CARD_EXCLUSIVE_LOCK: path.join(project(), 'lock') };
    const first = await profileOnCard('floats(1);', { ...env, CARD_START_MS: '4500' });
    assert.match(first.said, /^tfjs-memlab: still checking, in a child process/);
    const folder = path.join(env.XDG_CACHE_HOME, 'tfjs-memlab');
    writeFileSync(path.join(folder, readdirSync(folder)[0]), '{"type":"plain","overhead":null}');
    // NVML sees only the pool, so its figure must not pass for the allocator's.
    const unread = await profileOnCard('floats(90);', env);
    assert.equal(report(unread.out).snapshot.devices[0].allocatedBytes, null);
    assert.match(
      unread.said,
      /Peak GPU memory used: 90\.00MB \(tensors alone.*this process 6\.50 GiB.*allocator cannot be read/,
    );
    assert.equal(sourceOf(await profileOnCard('floats(1);', env)), 'BFC allocator');
  });
});
