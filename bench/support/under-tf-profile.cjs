// A preload that runs a workload's training under tf.profile(), for comparison.
const { createRequire } = require('node:module');

const tf = createRequire(process.argv[1])('@tensorflow/tfjs-node-gpu');
// tf.profile() does its sums when its function ends, and throws there past about 125,000 kernels. Leaving it open
// charges it for the recording alone.
tf.profile(() => new Promise(() => {}));
