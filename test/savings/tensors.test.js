// Each saving is applied as its words say, and TF.js's own profiler gives the peak before and after.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { describeSavings } from '../../dist/reporters/summary/savings.js';
import { lineView } from '../../dist/src/core/views/by-line.js';
import { native } from '../support/programs.js';
import { loadTf, track } from '../support/tracking.js';

const MIB = 2 ** 20;
const tf = native.skip ? null : loadTf('@tensorflow/tfjs-node-gpu');
const floats = (mib) => tf.fill([mib * 256, 1024], 1);
const lines = {};

/** Notes its caller's line under a name, and passes a value on. */
function at(name, value) {
  lines[name] = Number(/:(\d+):\d+\)?$/.exec(new Error().stack.split('\n')[2])[1]);
  return value;
}

/** Runs work and then frees what it left, with no scope around it. */
async function cleanly(run, work) {
  const engine = tf.engine();
  const made = [];
  const { trackTensor } = engine;
  engine.trackTensor = (tensor, backend) => made.push(tensor) && trackTensor.call(engine, tensor, backend);
  try {
    return await run(work);
  } finally {
    delete engine.trackTensor;
    for (const tensor of made) tensor.dispose();
  }
}

const savingsOf = async (work) => describeSavings(await cleanly(track, work));
const peakOf = async (work) => (await cleanly(tf.profile, work)).peakBytes;

function assertNear(found, promised) {
  assert.ok(Math.abs(found - promised) <= 0.1 * promised, `${found / MIB} MiB, and ${promised / MIB} were promised`);
}

async function assertKept(saving, work, fixed) {
  const [before, after] = [await peakOf(work), await peakOf(fixed)];
  assertNear(before - after, saving.bytes);
  assertNear(after, saving.peakAfterBytes);
}

describe('unused', native, () => {
  const heavyStep = (xs) => tf.tidy(() => void floats(40).add(xs.sum()).sum().dataSync());
  const chained = () => at('chain', tf.fill([2048, 1024], 1).div(255).sub(0.5));
  const stepwise = () => {
    const raw = floats(8);
    const scaled = raw.div(255);
    raw.dispose();
    const xs = scaled.sub(0.5);
    scaled.dispose();
    return xs;
  };

  test("a line's intermediate results", async () => {
    const work = () => heavyStep(chained());
    const [saving, ...others] = await savingsOf(work);
    assert.deepEqual([saving.kind, saving.site.line, saving.bytes, others], ['unused', lines.chain, 16 * MIB, []]);
    assert.match(saving.fix, /Name each, and dispose it as soon as the next op has read it/);
    await assertKept(saving, work, () => heavyStep(stepwise()));
  });

  test('where the set-up itself becomes the peak, it says so', async () => {
    const lightStep = (xs) => tf.tidy(() => void floats(1).add(xs.sum()).dataSync());
    const [saving] = await savingsOf(() => lightStep(chained()));
    assert.equal(saving.bytes, 16 * MIB);
    assertNear(await peakOf(() => lightStep(stepwise())), saving.peakAfterBytes);
  });

  test('a tensor whose last use is on another line', async () => {
    const work = (isFixed) => () => {
      const raw = floats(16);
      const means = at('mean', raw.mean(0));
      if (isFixed) raw.dispose();
      heavyStep(means);
    };
    const [saving] = await savingsOf(work(false));
    assert.match(saving.fix, new RegExp(`^Dispose it after its last use, at .*:${lines.mean}\\.$`));
    await assertKept(saving, work(false), work(true));
  });

  test("a variable's first value", async () => {
    const work = (isFixed) => () => {
      const first = floats(16);
      const weight = tf.variable(first);
      if (isFixed) first.dispose();
      tf.tidy(() => weight.assign(weight.mul(2)));
      heavyStep(weight);
    };
    const [saving] = await savingsOf(work(false));
    assert.deepEqual([saving.kind, saving.bytes], ['unused', 16 * MIB]);
    assert.match(saving.fix, /^Dispose it as soon as its variable has taken it/);
    assert.deepEqual(await savingsOf(work(true)), []);
  });

  test('not what is read later by an op, a download or an encoder, nor a buffer of which some items are', async () => {
    const savings = await savingsOf(async () => {
      const testSet = floats(8);
      const result = floats(8);
      const picture = tf.fill([1400, 1400, 1], 1, 'int32');
      const replay = Array.from({ length: 12 }, () => floats(1));
      const weight = tf.tidy(() => floats(8).variable());
      heavyStep(replay[3]);
      testSet.sum();
      await result.data();
      await tf.node.encodeJpeg(picture);
      return weight;
    });
    assert.deepEqual(savings, []);
  });
});

describe('pile-up', native, () => {
  test('a state that a loop replaces, in a tidy that runs for each frame', async () => {
    const frames = (pass) => () => {
      for (let frame = 0; frame < 3; frame++) {
        tf.tidy(() => {
          let state = floats(1);
          for (let count = 0; count < 12; count++) state = pass(state);
          state.sum().dataSync();
        });
      }
    };
    const next = (state) => at('next', state.mul(0.9).tanh());
    const [saving, ...others] = await savingsOf(frames(next));
    assert.deepEqual([saving.kind, saving.site.line, saving.tensors, others], ['pile-up', lines.next, 24, []]);
    assert.match(saving.fix, /Give that line a tf\.tidy\(\) of its own, and dispose what it returns/);
    const mended = (state) => {
      const replacement = tf.tidy(() => next(state));
      state.dispose();
      return replacement;
    };
    const [before, after] = [await peakOf(frames(next)), await peakOf(frames(mended))];
    assertNear(before - after, saving.bytes);
  });

  test('it promises no more than the next highest moment leaves', async () => {
    const work = (wrap) => () => {
      tf.tidy(() => {
        const x = floats(2);
        for (let count = 0; count < 20; count++) wrap(() => x.add(count).sum().dataSync());
      });
      floats(30).dispose();
    };
    const [saving] = await savingsOf(work((pass) => pass()));
    await assertKept(
      saving,
      work((pass) => pass()),
      work(tf.tidy),
    );
  });

  test('not the gradients of one backward pass', async () => {
    const savings = await savingsOf(() => {
      const weights = Array.from({ length: 8 }, () => tf.tidy(() => floats(1).variable()));
      const loss = () => tf.addN(weights.map((weight) => weight.square().sum()));
      tf.tidy(() => tf.train.adam().applyGradients(tf.variableGrads(loss, weights).grads));
    });
    assert.deepEqual(savings, []);
  });

  test('not results that are all needed at the end, nor the parts of one expression', async () => {
    const savings = await savingsOf(() =>
      tf.tidy(() => {
        const parts = Array.from({ length: 12 }, () => floats(1));
        const sum = floats(2).add(1).mul(2).sub(3).div(4).exp().sum();
        tf.addN(parts).mul(sum).dataSync();
      }),
    );
    assert.deepEqual(savings, []);
  });
});

test("a pass's tensors are also found under the line of their layer or their forward op", native, async () => {
  class Squared extends tf.layers.Layer {
    static className = 'Squared';
    call([x]) {
      return at('square', x.square());
    }
  }
  const { snapshot, ...profile } = await cleanly(track, async () => {
    const model = tf.sequential();
    model.add(tf.layers.dense({ units: 2048, inputShape: [4], name: at('dense', 'wide') }));
    model.add(tf.layers.activation({ activation: 'tanh', name: at('tanh', 'tanh') }));
    model.add(new Squared({ name: 'squared' }));
    model.add(tf.layers.dense({ units: 1 }));
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    await model.fit(tf.ones([128, 4]), tf.ones([128, 1]), { batchSize: 128, verbose: at('fit', 0) });
  });
  const view = lineView(profile, snapshot('peak'));
  const of = (name) => view.lines.find(({ line }) => line === lines[name]);
  for (const name of ['dense', 'tanh', 'square']) assert.ok(of(name).causedBytes >= MIB, name);
  assert.ok(of('fit').heldBytes > 0.8 * view.totalBytes);
  assert.ok(of('fit').heldBytes - of('fit').lentBytes < 0.05 * view.totalBytes);
  const sum = (field) => view.lines.reduce((bytes, line) => bytes + line[field], 0);
  assert.equal(sum('causedBytes'), sum('lentBytes'));
});
