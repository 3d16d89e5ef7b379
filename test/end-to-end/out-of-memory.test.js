import assert from 'node:assert/strict';
import path from 'node:path';
import { describe, test } from 'node:test';
import { MIB, onTf29, PRELUDE, profile, TF29 } from '../probes/native-runs.js';
import { native, report } from '../support/programs.js';
import { REQUIRE_TF } from '../support/snippets.js';

const MODEL = `const model = tf.sequential({ layers: [tf.layers.dense({ name: 'wide', units: 1024, inputShape: [16] }), tf.layers.dense({ units: 1 })] });`;
const linux = { skip: process.platform !== 'linux' && 'ulimit -v is not enforced here' };

/** Runs lines in a pool of 64 MiB. The first is line 2. */
async function inSmallPool(lines, env) {
  const run = await profile(`${PRELUDE}\n${lines.join('\n')}`, { limit: '64MiB', env });
  return { ...run, found: report(run.out).outOfMemory };
}

async function failing(source, options) {
  const run = await profile(source, options);
  return { ...run, found: report(run.out).outOfMemory };
}

describe('real TensorFlow errors', { concurrency: 5 }, () => {
  test(
    'too-large: the snapshot is from before the scope unwound, and the error is the one thrown',
    native,
    async () => {
      const { found, at, stdout, status, said, out } = await inSmallPool([
        'try { tf.tidy(() => { const inner = floats(4);',
        '  return tf.tile(inner, [100, 1]); }); } catch (error) {',
        "  console.log(JSON.stringify([error.constructor.name, Object.keys(error), error.message.split('\\n')[0]])); }",
      ]);
      assert.equal(status, 0);
      assert.deepEqual(JSON.parse(stdout), ['Error', [], 'Invalid TF_Status: 8']);
      const { details: _details, ...six } = found;
      assert.deepEqual(
        [six.cause, six.requestedBytes, six.limitBytes, six.site.line],
        ['too-large', 400 * MIB, 64 * MIB, 3],
      );
      assert.equal(Math.floor(six.inUseBytes / MIB), 4);
      assert.equal(at('oom')[0].tensors[0].bytes, 4 * MIB);
      assert.equal(at('exit')[0].tensors.filter(({ bytes }) => bytes === 4 * MIB).length, 0);
      assert.match(said, /tile asked for 400\.00 MiB for a tensor of \(400, 262144\), at program\.cjs:3\./);
      assert.deepEqual(report(path.join(out, 'memprofile.txt')).outOfMemory, six);
    },
  );

  test('too-large: a model whose layers grow has not had a larger input', onTf29, async () => {
    const lines = [
      'tf.tidy(() => [64, 512, 65536].reduce((x, n) => x.matMul(tf.fill([x.shape[1], n], 1)), tf.ones([8, 8])));',
    ];
    const { found } = await inSmallPool(lines, TF29);
    assert.deepEqual([found.cause, found.requestedBytes], ['too-large', 128 * MIB]);
  });

  test('leak: the results of predict', native, async () => {
    const { found, status, said } = await inSmallPool([
      `${MODEL} const x = tf.fill([512, 16], 1);`,
      'for (;;) model.layers[0].apply(model.predict(x).tile([1, 16]));',
    ]);
    assert.equal(status, 1);
    assert.equal(found.cause, 'leak');
    assert.match(said, /Why: [\d.]+ MiB of tensors from ~?program\.cjs:3 had leaked\./);
  });

  test('leak: one that kills the run within four steps', native, async () => {
    const { found } = await inSmallPool([
      `${MODEL} model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' }); floats(60).dispose();`,
      '(async () => { for (const x = tf.ones([4, 16]), y = tf.ones([4, 1]); ; await model.trainOnBatch(x, y))',
      '  floats(14); })();',
    ]);
    assert.equal(found.cause, 'leak');
  });

  test('fragmentation: half of the pool is free, in small pieces', native, async () => {
    const { found, said } = await inSmallPool([
      'floats(60).dispose(); const blocks = Array.from({ length: 30 }, () => floats(2));',
      'blocks.forEach((block, at) => at % 2 && block.dispose());',
      'floats(20);',
    ]);
    assert.equal(found.cause, 'fragmentation');
    assert.equal(Math.floor(found.inUseBytes / MIB), 30);
    assert.ok(found.largestFreeBytes >= 2 * MIB && found.largestFreeBytes <= 6 * MIB);
    assert.match(said, /Why: 3[34]\.\d\d MiB was free, which is enough, but the largest piece was/);
  });

  test('larger-input: one batch far larger than those before it', native, async () => {
    const { found, said } = await inSmallPool([
      `${MODEL} model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });`,
      '(async () => { for (const n of [16, 32, 64, 128, 256, 512, 32768]) { const data = [tf.fill([n, 16], 1), tf.fill([n, 1], 1)];',
      '  await model.trainOnBatch(...data); tf.dispose(data); } })();',
    ]);
    assert.deepEqual([found.cause, found.requestedBytes], ['larger-input', 128 * MIB]);
    assert.match(said, /in layer wide, in the forward pass of step 7, at ~?program\.cjs:4\./);
    assert.match(said, /at most \((1, )?512, 1024\)\. This time it had \((1, )?32768, 1024\)\./);
  });

  test('an array that cannot be copied in crashes TensorFlow, and is still explained', native, async () => {
    const { found, status, said } = await inSmallPool(['const data = tf.zeros([100, 262144]);', 'data.sum();']);
    assert.equal(status, 139);
    assert.deepEqual([found.cause, found.requestedBytes, found.site.line], ['too-large', 100 * MIB, 3]);
    assert.match(said, /killed by SIGSEGV.* to copy in a JavaScript array/);
  });

  test('host-limit: ulimit -v under the plain allocator', { skip: native.skip || linux.skip }, async () => {
    const { found, said } = await failing(`${PRELUDE}\nfloats(4096);`, {
      shell: 'ulimit -v 4000000; node program.cjs',
    });
    assert.deepEqual([found.cause, found.requestedBytes, found.limitBytes], ['host-limit', 4096 * MIB, 4_096_000_000]);
    assert.match(said, /address space \(ulimit -v\) [\d.]+ [MG]iB of 3\.81 GiB/);
  });

  test('an error of another kind is not blamed on memory', native, async () => {
    const lines = ['try { floats(1).matMul(floats(2)); } catch {}', 'tf.tidy(() => new Float32Array(-1));'];
    const { found, status, said } = await inSmallPool(lines);
    assert.deepEqual([found, status], [null, 1]);
    assert.match(said, /tf-core\.node\.js:\d+ throw ex;/);
  });
});

describe('the other backends, and deaths that throw nothing', { concurrency: 2 }, () => {
  test('cpu: an array that fails outside any kernel, caught in a retry loop', async () => {
    const { found, at, out, said } = await failing(`${REQUIRE_TF}
for (let tries = 0; tries < 500; tries++) try { tf.tidy(() => { tf.ones([1000]);
  tf.zeros([1e6, 1e6]); }); } catch {}`);
    assert.deepEqual([found.cause, found.requestedBytes, found.site.line], ['too-large', 4e12, 5]);
    assert.equal(at('oom')[0].tensorBytes, 4000);
    assert.match(said, /500 allocations failed/);
    assert.equal(report(out).end.exitCode, 0);
  });

  test('cpu: an uncaught error outside every scope', async () => {
    const { found, said } = await failing(`${REQUIRE_TF}\ntf.ones([9]);\ntf.zeros([1e6, 1e6]);`);
    assert.deepEqual([found.cause, found.site.line], ['too-large', 5]);
    assert.match(said, /larger than all of the machine's memory/);
  });

  test('cpu: ulimit -v, with the request inferred from the inputs', linux, async () => {
    const source = `${REQUIRE_TF}\ntf.matMul(tf.ones([32768, 1]), tf.ones([1, 32768]));`;
    const { found, said } = await failing(source, { shell: 'ulimit -v 4000000; node program.cjs' });
    assert.deepEqual([found.cause, found.requestedBytes], ['host-limit', 4096 * MIB]);
    assert.match(said, /so this one is inferred/);
  });

  test('wasm: the op that got no memory is named, and not the one that aborts', async () => {
    const { found, said } = await failing(`${REQUIRE_TF} require('@tensorflow/tfjs-backend-wasm');
tf.setBackend('wasm').then(() => { const row = tf.ones([1, 262144]);
  tf.sum(tf.tile(row, [4095, 1])); });`);
    assert.deepEqual([found.cause, found.requestedBytes, found.site.line], ['too-large', 4095 * MIB, 5]);
    assert.match(said, /tile asked for 4\.00 GiB .* the wasm heap/);
  });

  test('host-limit: a full V8 heap, filled with no op to take a reading', async () => {
    const source = `${REQUIRE_TF}\ntf.ones([9]);\nfor (const all = []; ; ) all.push({ values: [Math.random()] });`;
    const { found, status, said } = await failing(source, { shell: 'exec node --max-old-space-size=64 program.cjs' });
    assert.deepEqual([found.cause, status], ['host-limit', 134]);
    assert.ok(found.inUseBytes > 48 * MIB && found.inUseBytes <= found.limitBytes);
    assert.match(said, /Node reported that the V8 heap was full.*--max-old-space-size/);
  });

  test('an abort, a kill or a crash with no evidence is not blamed on memory', async () => {
    for (const signal of ['SIGABRT', 'SIGKILL', 'SIGSEGV']) {
      const { found, said } = await failing(`${REQUIRE_TF}\ntf.ones([9]);\nprocess.kill(process.pid, '${signal}');`);
      assert.match(said, new RegExp(`killed by ${signal}`));
      assert.equal(found, null);
    }
  });
});
