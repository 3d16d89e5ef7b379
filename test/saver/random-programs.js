// Random programs over square matrices that are large enough to be deferred. A program is a list of statements, each
// of which names its operands by their place among the tensors made so far.
import fc from 'fast-check';
import { digest, tf } from './twice.js';

const SIDE = 96;
const SHAPE = [SIDE, SIDE];

const OPS = {
  relu: (a) => a.relu(),
  tanh: (a) => a.tanh(),
  scale: (a) => a.mul(0.75),
  clip: (a) => a.clipByValue(-0.5, 0.5),
  clone: (a) => a.clone(),
  reshape: (a) =>
    a
      .reshape([SIDE / 2, -1])
      .softmax()
      .reshape(SHAPE),
  transpose: (a) => a.transpose(),
  add: (a, b) => a.add(b),
  mul: (a, b) => a.mul(b),
  matMul: (a, b) => a.matMul(b).div(SIDE),
  dense: (a, b) => tf.fused.matMul({ a, b, bias: b.mean(0), activation: 'relu' }).tanh(),
  center: (a) => a.sub(a.mean(0, true)),
  tile: (a, b) => a.mul(b.slice([0, 0], [1, SIDE]).tile([SIDE, 1])),
  swap: (a) => tf.concat(tf.split(a, 2, 1).reverse(), 1),
  half: (a, b) => tf.concat([tf.split(a, 2)[1], b.slice(0, SIDE / 2)]),
  mask: (a, b) => a.mul(a.greater(b).toFloat()),
  dropout: (a) => tf.dropout(a, 0.25, undefined, 7),
  gather: (a, b) => a.gather(b.argMax(1)),
  noRule: (a, b) => a.mul(tf.topk(b, 1).values),
  custom: (a) =>
    tf.customGrad((x, save) => {
      save([x]);
      return { value: x.square().tanh(), gradFunc: (dy, [saved]) => dy.mul(saved.abs()) };
    })(a),
};

const place = fc.nat(7);
const statement = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), a: place, b: place, ...fields });

export const programs = fc.letrec((tie) => {
  const body = fc.array(tie('statement'), { minLength: 2, maxLength: 7, size: 'max' });
  const simple = ['read', 'dispose', 'keep', 'assign', 'wrap', 'overwrite', 'scribble', 'count', 'misfit', 'throw'];
  return {
    statement: fc.oneof(
      { maxDepth: 3 },
      { weight: 14, arbitrary: statement('op', { op: fc.constantFrom(...Object.keys(OPS)) }) },
      { weight: 7, arbitrary: fc.constantFrom(...simple).chain((kind) => statement(kind)) },
      { weight: 5, arbitrary: tie('block') },
    ),
    block: fc.constantFrom('tidy', 'tidy', 'grad', 'minimize').chain((kind) => statement(kind, { body })),
    program: fc.array(tie('block'), { minLength: 1, maxLength: 3 }),
  };
}).program;

/** Gives all that the program saw, and each tensor that it made. */
export function runProgram(program) {
  const noise = (seed) => tf.randomUniform(SHAPE, -1, 1, 'float32', seed);
  const variables = [1, 2].map((seed) => tf.variable(noise(seed)));
  const array = Float32Array.from({ length: SIDE * SIDE }, (_, at) => Math.sin(at));
  const tensors = [...variables, noise(3)];
  const optimizer = tf.train.adam(0.1);
  const seen = [];
  const pick = (at) => {
    const live = tensors.filter((tensor) => !tensor.isDisposed);
    return live.at(-1 - (at % live.length));
  };
  const block = (body) => {
    for (const { kind, a, b, ...rest } of body) {
      const made = STATEMENTS[kind](pick(a), pick(b), rest);
      if (made instanceof tf.Tensor) tensors.push(made);
    }
    return pick(0);
  };
  const caught = (work) => {
    try {
      return work();
    } catch (error) {
      seen.push(error.message.split('\n')[0]);
    }
  };
  const lossOf = (body, x) => block(body).mul(x).sum();
  // TensorFlow shares an array or copies it as its address falls. One that starts between two multiples of 64 is copied.
  const wrapped = new Float32Array(array.length + 1).subarray(1);
  wrapped.set(array);
  tensors.push(tf.tensor(wrapped, SHAPE));
  const STATEMENTS = {
    op: (a, b, { op }) => OPS[op](a, b),
    read: (a) => seen.push(digest(a)),
    dispose: (a) => variables.includes(a) || a.dispose(),
    keep: (a) => void tf.keep(a),
    assign: (a, b) => variables[tensors.indexOf(b) % 2].assign(a),
    wrap: () => tf.tensor(wrapped, SHAPE),
    overwrite: () => void wrapped.reverse(),
    scribble: (a) => void a.tanh().dataSync().fill(0.5),
    count: () => seen.push(tf.memory().numTensors - startCount),
    misfit: (a) => caught(() => a.exp().add(tf.ones([5]))),
    throw() {
      throw new Error('thrown by the program');
    },
    tidy: (_a, _b, { body }) => caught(() => tf.tidy(() => block(body))),
    grad: (a, _b, { body }) => caught(() => tf.grad(() => lossOf(body, a))(a)),
    minimize: (_a, _b, { body }) =>
      void seen.push(digest(caught(() => optimizer.minimize(() => lossOf(body, variables[0]), true, variables)))),
  };
  const startCount = tf.memory().numTensors;
  block(program);
  return [seen, tensors, optimizer.accumulatedSecondMoment.map(({ variable }) => variable)];
}
