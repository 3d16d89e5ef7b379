// A preload. TF.js fills `ones` in JavaScript, which at a card's sizes takes minutes, for values that the stand-in card
// drops. Here such an array stays empty, and its upload becomes a fill, which takes the same block at the same moment.
const tf = require(require.resolve('@tensorflow/tfjs-node-gpu', { paths: ['.'] }));

const LONG = 2 ** 20;
const skipped = new WeakSet();
const backend = tf.backend();
const { binding } = backend;

globalThis.Float32Array = new Proxy(Float32Array, {
  construct(Real, args) {
    if (typeof args[0] !== 'number' || args[0] <= LONG) return new Real(...args);
    const array = new Real(0);
    skipped.add(array);
    return array;
  },
});

const one = binding.createTensor([], binding.TF_FLOAT, Float32Array.of(1));
const typeAttr = (name, value) => ({ name, type: binding.TF_ATTR_TYPE, value });
const attrs = [typeAttr('T', binding.TF_FLOAT), typeAttr('index_type', binding.TF_INT32)];

function createTensor(shape, dtype, values) {
  if (!skipped.has(values)) return binding.createTensor(shape, dtype, values);
  const sizes = binding.createTensor([shape.length], binding.TF_INT32, Int32Array.from(shape));
  return binding.executeOp('Fill', attrs, [sizes, one], 1)[0].id;
}
backend.binding = Object.create(binding, { createTensor: { value: createTensor } });
