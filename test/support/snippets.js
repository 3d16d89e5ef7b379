// Pieces of small programs. They use core and the cpu backend alone, which load in a fraction of the whole's time.

export const REQUIRE_TF = `const tf = require('@tensorflow/tfjs-core');
require('@tensorflow/tfjs-backend-cpu');
tf.env().set('PROD', true);`;

export const IMPORT_TF = `import * as tf from '@tensorflow/tfjs-core';
import '@tensorflow/tfjs-backend-cpu';
tf.env().set('PROD', true);`;

/** One line that makes a tensor of `elements` floats and leaves it alive. */
export const keepTensor = (elements) => `globalThis.kept = tf.zeros([${elements}]);`;

export const TRAIN_SETUP = `const w = tf.variable(tf.zeros([100]), true, 'w');
const sgd = tf.train.sgd(0.1);
const step = () => tf.tidy(() => sgd.applyGradients({ w: tf.onesLike(w) }));`;
