import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { afterEach, test } from 'node:test';
import { native } from '../support/programs.js';
import { loadTf, track } from '../support/tracking.js';

const tf = loadTf(native.skip ? '@tensorflow/tfjs' : '@tensorflow/tfjs-node-gpu');
afterEach(() => tf.disposeVariables());

const SOURCE = readFileSync(new URL(import.meta.url), 'utf8').split('\n');
const STEPS = 12;

/** What the line that ends with a comment has allocated in the whole run. */
function allocatedBy(profile, comment) {
  const line = SOURCE.findIndex((text) => text.endsWith(`// ${comment}`)) + 1;
  return profile.recording.lines.find((totals) => totals.line === line)?.allocatedBytes ?? 0;
}

function newModel() {
  const model = tf.sequential({ layers: [tf.layers.dense({ units: 64, inputShape: [64] })] });
  model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
  return model;
}

const TRAININGS = {
  async fit(model, batch) {
    const args = [batch, batch, { epochs: STEPS, verbose: 0 }];
    await model.fit(...args); // first fit
    await model.fit(...args); // second fit
  },
  async fitDataset(model, batch) {
    const batches = tf.data.array(Array.from({ length: STEPS }, () => ({ xs: batch, ys: batch })));
    await model.fitDataset(batches, { epochs: 1, verbose: 0 }); // first fitDataset
    await model.fitDataset(batches, { epochs: 1, verbose: 0 }); // second fitDataset
  },
  async trainOnBatch(model, batch) {
    for (let step = 0; step < STEPS; step++) await model.trainOnBatch(batch, batch); // first trainOnBatch
    for (let step = 0; step < STEPS; step++) await model.trainOnBatch(batch, batch); // second trainOnBatch
  },
};

for (const [method, train] of Object.entries(TRAININGS)) {
  test(`two lines that call ${method} alike are charged alike`, async () => {
    const profile = await track(() => train(newModel(), tf.ones([8, 64])));
    const [first, second] = ['first', 'second'].map((which) => allocatedBy(profile, `${which} ${method}`));
    assert.ok(first > STEPS * 4 * 64 * 64, "each step makes the kernel's gradient");
    assert.ok(Math.abs(second / first - 1) < 0.01, `${first} and ${second} bytes`);
  });
}

test("each line of the program's own optimizer is charged for its own tensors", async () => {
  class OwnOptimizer extends tf.SGDOptimizer {
    applyGradients(gradients) {
      tf.tidy(() => {
        const clipped = gradients.w.neg(); // one vector
        const summed = clipped.neg().neg(); // two vectors
        super.applyGradients({ w: summed });
      });
    }
  }
  const profile = await track(() => {
    const w = tf.variable(tf.ones([1000]), true, 'w');
    const optimizer = new OwnOptimizer(0.1);
    for (let step = 0; step < STEPS; step++) optimizer.minimize(() => w.square().sum());
  });
  assert.equal(allocatedBy(profile, 'one vector'), STEPS * 4000);
  assert.equal(allocatedBy(profile, 'two vectors'), STEPS * 8000);
});
