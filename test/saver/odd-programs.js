// Odd but legal programs, on tensors that are large enough to be deferred. Each returns what it computed.
import { tf } from './twice.js';

const N = 4608;
const ROWS = 512;
const L = tf.layers;
const r = (...shape) => tf.randomUniform(shape, -1, 1);
const chain = (x, ...layers) => layers.reduce((y, layer) => layer.apply(y), x);
const dense = (units, more) => L.dense({ units, kernelInitializer: 'glorotUniform', ...more });
const recurrent = { recurrentInitializer: 'glorotUniform' };
const mlp = () =>
  tf.sequential({ layers: [dense(16, { activation: 'relu', inputShape: [8] }), L.dropout({ rate: 0.2 }), dense(1)] });
/** The slots too, since Adadelta's weights alone equal SGD's. */
const variables = () => Object.values(tf.engine().registeredVariables);

function caught(work) {
  try {
    return work();
  } catch (error) {
    return error.message;
  }
}

function train(optimizer) {
  const [model, x, y] = [mlp(), r(ROWS, 8), r(ROWS, 1)];
  const wide = tf.variable(r(N));
  const weights = [...model.trainableWeights.map((weight) => weight.read()), wide];
  const loss = () => model.apply(x, { training: true }).sub(y).square().mean().add(wide.square().mean());
  for (let step = 0; step < 3; step++) optimizer.minimize(loss, false, weights);
  return variables();
}

async function fit(model, x, y, more = {}) {
  model.compile({ optimizer: 'adam', loss: 'meanSquaredError', metrics: ['mse'] });
  const { history } = await model.fit(x, y, { epochs: 2, batchSize: ROWS, shuffle: false, verbose: 0, ...more });
  return [history, variables()];
}

class ClippingAdam extends tf.AdamOptimizer {
  applyGradients(list) {
    tf.tidy(() => {
      const norm = tf.addN(list.map(({ tensor }) => tensor.square().sum())).sqrt();
      super.applyGradients(list.map(({ name, tensor }) => ({ name, tensor: tensor.div(norm) })));
    });
  }
}

const optimizers = ['sgd', 'momentum', 'adagrad', 'adadelta', 'adam', 'adamax', 'rmsprop'];

export const ODD_PROGRAMS = {
  ...Object.fromEntries(optimizers.map((name) => [name, () => train(tf.train[name](0.01, 0.9))])),
  centredRmsprop: () => train(tf.train.rmsprop(0.001, 0.9, 0.5, 1e-7, true)),
  clippingSubclass: () => train(new ClippingAdam(0.01, 0.9, 0.999)),
  gradsReadAfterUpdate() {
    const [w, optimizer] = [tf.variable(r(N)), tf.train.adam(0.1)];
    const { grads } = optimizer.computeGradients(() => w.square().sum(), [w]);
    optimizer.applyGradients(grads);
    return [w, grads[w.name]];
  },
  secondOrder: () => [
    tf.grad((x) =>
      tf
        .grad((z) => z.relu().mul(z).mul(z).add(z.tanh()).sum())(x)
        .sum(),
    )(r(N)),
    tf.grad((x) =>
      tf
        .grad((z) => z.pow(3).mean())(x)
        .square()
        .sum(),
    )(r(N)),
  ],
  gradientPenalty() {
    const [w, v, x] = [tf.variable(r(8, 8)), tf.variable(r(8, 1)), r(ROWS, 8)];
    const optimizer = tf.train.adam(0.01);
    const slope = tf.grad((z) => z.matMul(w).relu().tanh().matMul(v).sum());
    for (let step = 0; step < 2; step++) optimizer.minimize(() => slope(x).square().sum(), false, [w, v]);
    return [w, v];
  },
  innerGradOverEarlierOps() {
    const [w, x] = [tf.variable(r(N)), r(N)];
    const loss = () => {
      const h = tf.tidy(() => x.mul(2).square());
      return tf
        .grad(() => h.mul(w).sum())(x)
        .square()
        .sum();
    };
    return tf.variableGrads(loss, [w]).grads;
  },
  customGrad() {
    const square = tf.customGrad((a, save) => {
      save([a]);
      return { value: a.square(), gradFunc: (dy, [saved]) => dy.mul(saved.abs()) };
    });
    return tf.grad((x) => square(x).sum())(r(N));
  },
  customGradGivesDy() {
    const round = tf.customGrad((a) => ({ value: a.round(), gradFunc: (dy) => dy }));
    return tf.grad((x) => round(x.mul(3)).square().sum())(r(N));
  },
  customGradStashes() {
    const stash = [];
    const first = tf.customGrad((a) => ({ value: a.mul(2), gradFunc: (dy) => dy.mul(stash[0]) }));
    const second = tf.customGrad((a) => ({ value: a.mul(3), gradFunc: (dy) => dy.mul(2 + stash.push(dy.abs())) }));
    return tf.grad((x) => second(first(x)).square().sum())(r(N));
  },
  customGradReads() {
    const cube = tf.customGrad((a, save) => {
      save([a]);
      a.sum().dataSync();
      return { value: a.pow(3), gradFunc: (dy, [saved]) => dy.mul(saved.square()).mul(dy.max().dataSync()[0]) };
    });
    return tf.grad((x) => cube(x.exp()).tanh().sum())(r(N));
  },
  keptActivation() {
    const kept = [];
    const loss = (x) => {
      kept.push(tf.keep(x.mul(2).relu()));
      return kept[0].square().sum();
    };
    return [tf.grad(loss)(r(N)), kept];
  },
  readInForward() {
    const seen = [];
    const loss = (x) => {
      const h = x.mul(2);
      seen.push(h.sum().dataSync(), h.data());
      return h
        .exp()
        .mul(seen[0][0] > 0 ? 1 : 2)
        .sum();
    };
    return Promise.all([tf.grad(loss)(r(N)), ...seen]);
  },
  assignInForward() {
    const w = tf.variable(r(N));
    const loss = (x) => {
      const h = x.mul(w);
      w.assign(w.mul(2));
      return h.mul(w).square().sum();
    };
    return [tf.grad(loss)(r(N)), w];
  },
  variablesInsideTidy: () =>
    tf.tidy(() => {
      const [gone, stays] = [r(N).exp().variable(), r(N).mul(9).variable(true, 'whole', 'int32')];
      gone.assign(gone.neg());
      stays.assign(gone.toInt().add(stays));
      gone.dispose();
      return stays.toFloat();
    }),
  reusedTypedArray: () =>
    tf.tidy(() => {
      const buffer = new Float32Array(N);
      return [1, 2, 3].reduce((sum, value) => sum.add(tf.tensor(buffer.fill(value))), tf.fill([N], 0));
    }),
  reusedShapeArray: () =>
    tf.tidy(() => {
      const reps = [2];
      const first = r(N).tile(reps);
      reps[0] = 3;
      return [first, r(N).tile(reps)];
    }),
  nanActivation: () =>
    tf.grad((x) => x.add(-0).relu().mul(-3).sum())(tf.tensor([NaN, Infinity, -Infinity, 0, -0, 1e-40, 2]).tile([N])),
  useAfterDispose: () =>
    tf.tidy(() => {
      const [lost, x] = [r(N).exp(), r(N).exp()];
      const clone = x.clone();
      tf.dispose([lost, x]);
      return [caught(() => lost.neg()), caught(() => lost.dataSync()), caught(() => x.neg()), clone];
    }),
  shapeErrorCaughtInside: () => tf.tidy(() => caught(() => r(N, 3).exp().add(r(4, 5)))),
  valueErrorCaughtInside: () => tf.tidy(() => caught(() => r(3, N).exp().gather([7]))),
  valueErrorCaughtOutside: () => caught(() => tf.tidy(() => r(3, N).exp().gather(r(N).abs().add(7).toInt()))),
  valueErrorInUnusedOp: () => caught(() => tf.tidy(() => void r(3, N).exp().gather([7]))),
  failedStepKeepsWeights() {
    const w = tf.variable(r(3, N));
    return [caught(() => tf.train.sgd(0.1).minimize(() => w.exp().gather([7]).sum(), false, [w])), w];
  },
  throwInForward() {
    const x = r(N);
    const fail = (z) => {
      z.exp().square();
      throw new Error('on purpose');
    };
    return [caught(() => tf.grad(fail)(x)), tf.grad((z) => z.square().sum())(x)];
  },
  unruledOps: () =>
    tf.tidy(() => [
      tf.topk(r(N).exp(), 2).values,
      caught(() => tf.unique(r(N).sign().toInt()).values),
      tf.oneHot(r(N, 3).argMax(1), 3),
      caught(() => tf.abs(tf.spectral.rfft(r(64, 64).exp()))),
    ]),
  encodePng: () => {
    const files = [];
    tf.tidy(() => {
      const image = r(48, 48, 3).abs().mul(255).toInt();
      files.push(tf.getBackend() === 'tensorflow' ? tf.node.encodePng(image) : image.data());
    });
    return files[0];
  },
  validationAndWeights: () => fit(mlp(), r(2 * ROWS, 8), r(2 * ROWS, 1), { validationSplit: 0.25 }),
  async fitDataset() {
    const model = mlp();
    model.compile({ optimizer: 'rmsprop', loss: 'meanSquaredError' });
    const batches = tf.data.array([1, 2]).map(() => ({ xs: r(ROWS, 8).tanh(), ys: r(ROWS, 1) }));
    return [(await model.fitDataset(batches, { epochs: 2, verbose: 0 })).history, variables()];
  },
  outputAlsoRead() {
    const inputs = tf.input({ shape: [8] });
    const a = chain(inputs, dense(8, { activation: 'relu' }), L.rescaling({ scale: 2 }));
    const outputs = [a, chain(a, L.activation({ activation: 'tanh' }), dense(2))];
    return fit(tf.model({ inputs, outputs }), r(ROWS, 8), [r(ROWS, 8), r(ROWS, 2)]);
  },
  sharedLayer() {
    const [inputs, shared] = [tf.input({ shape: [8] }), dense(8, { activation: 'relu' })];
    const h = chain(inputs, dense(8));
    return fit(tf.model({ inputs, outputs: L.add().apply([h, chain(h, shared, shared)]) }), r(ROWS, 8), r(ROWS, 8));
  },
  nestedAndFrozen() {
    const [inputs, base] = [tf.input({ shape: [8] }), mlp()];
    base.trainable = false;
    return fit(tf.model({ inputs, outputs: chain(inputs, dense(8), base, dense(1)) }), r(ROWS, 8), r(ROWS, 1));
  },
  maskedBidirectional() {
    const embedding = L.embedding({ inputDim: 9, outputDim: 4, inputLength: 3, maskZero: true });
    // The wasm backend has no kernel for its gradient.
    embedding.trainable = tf.getBackend() !== 'wasm';
    const layers = [embedding, L.bidirectional({ layer: L.lstm({ units: 3, ...recurrent }) })];
    return fit(tf.sequential({ layers }), r(ROWS, 3).abs().mul(8).floor(), r(ROWS, 6), { epochs: 1 });
  },
  statefulRnn() {
    const layers = [L.simpleRNN({ units: 8, stateful: true, batchInputShape: [ROWS, 5, 2], ...recurrent })];
    return fit(tf.sequential({ layers }), r(ROWS, 5, 2), r(ROWS, 8));
  },
  denseBatchNorm() {
    const first = dense(8, { inputShape: [8], kernelRegularizer: 'l1l2' });
    const layers = [first, L.batchNormalization(), L.leakyReLU(), dense(1)];
    return fit(tf.sequential({ layers }), r(ROWS, 8), r(ROWS, 1));
  },
};
