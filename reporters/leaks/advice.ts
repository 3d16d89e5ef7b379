import type { LeakCause, LeakDoubt, LeakFinding } from '../../src/core/leaks/report.js';

export interface Advice {
  /** A few words, for a heading. */
  title: string;
  fix: string;
}

const FEWER_SHAPES =
  'Round each size up to one of a few, such as the multiples of 32. To cut out and scale a part of an image, use ' +
  'tf.image.cropAndResize(), whose shapes do not depend on the box.';

const ADVICE: Record<LeakCause, Advice> = {
  'dropped-result': {
    title: 'a result is never disposed',
    fix:
      'Keep the result in a variable and call dispose() on it after its last use, or put the call and its use inside ' +
      'tf.tidy(). A tidy does not free what it returns: that is for its caller to dispose.',
  },
  'chain-intermediates': {
    title: 'intermediate results are never disposed',
    fix:
      'Each op makes a tensor of its own, and these only feed the next op. Wrap the whole expression in ' +
      'tf.tidy(() => ...), which frees all but what it returns.',
  },
  'async-code': {
    title: 'a tensor in async code is never disposed',
    fix:
      'tf.tidy() cannot reach across an await. Keep the tensor in a variable, and dispose it in a finally block once ' +
      'the last await that needs it is over.',
  },
  'dataset-element': {
    title: "a dataset's elements are never disposed",
    fix:
      'What an iterator hands out belongs to its caller. Call tf.dispose(value) on each element after ' +
      'its use. fitDataset() and forEachAsync() do so by themselves.',
  },
  gradients: {
    title: 'gradients are never disposed',
    fix: 'applyGradients() does not free them. Call tf.dispose(grads) after the update, or put the whole step inside tf.tidy().',
  },
  'open-scope': {
    title: 'a scope is left open',
    fix:
      'A scope or tidy frees nothing until it ends. Call tf.engine().endScope() in a finally block, so that no return or error ' +
      'can skip it, and open one for each iteration, not one around the loop.',
  },
  'thrown-error': {
    title: 'the clean-up is skipped on some passes',
    fix:
      'Other tensors from this call are disposed, so an error, an early return or a branch goes past the clean-up. ' +
      'Dispose in a finally block, or use tf.tidy(), which also cleans up after an error.',
  },
  variable: {
    title: 'variables are never disposed',
    fix:
      'Neither tf.tidy() nor the garbage collector frees a variable. Make it once and change it with assign(), or call ' +
      'dispose() on it when it is done with.',
  },
  optimizer: {
    title: 'optimizers are never disposed',
    fix:
      'Make the optimizer once, outside the loop, or call optimizer.dispose() before dropping it. model.dispose() frees ' +
      'only an optimizer that compile() was given by name.',
  },
  model: {
    title: 'models are never disposed',
    fix: 'Build or load the model once and reuse it, or call model.dispose() before dropping it. tf.tidy() does not free weights.',
  },
  kept: {
    title: 'tensors are kept, and never disposed',
    fix: 'tf.keep() takes a tensor out of every tidy. Call dispose() on it when it is replaced or done with, or drop the keep().',
  },
  collection: {
    title: 'stored tensors are never disposed',
    fix:
      'Dispose each tensor as it leaves the array, map or buffer that holds it, and bound that store. Where only the ' +
      'values are needed, store dataSync() and dispose the tensor at once.',
  },
  'growing-tensor': {
    title: 'a tensor is replaced by ever larger ones',
    fix: 'If it is a history that grows by concat(), slice it to the rows that are still needed before appending.',
  },
  'tfjs-recompile': {
    title: 'compile() drops the earlier optimizer (a fault in TF.js)',
    fix: 'Call model.optimizer?.dispose() before compiling again, or pass the same optimizer object to every compile().',
  },
  'tfjs-saved-optimizer': {
    title: 'saving an optimizer leaves its step count behind (a fault in TF.js)',
    fix:
      'Call tf.engine().startScope() before the save and tf.engine().endScope() after awaiting it, with no other tensor ' +
      'work going on meanwhile. Or save without includeOptimizer.',
  },
  'tfjs-stateful-rnn': {
    title: 'TF.js keeps every past state of a stateful RNN while it trains',
    fix: 'Call model.resetStates() at the end of each sequence or epoch. It frees the past states, and zeroes the current one.',
  },
  'tfjs-shared-layer': {
    title: 'model.dispose() skips a layer that was applied more than once (a fault in TF.js)',
    fix: 'After model.dispose(), call dispose() on the shared layer, once for each further time that it was applied.',
  },
  'tfjs-gradient-error': {
    title: 'an error in a gradient call strands what it had saved (a fault in TF.js)',
    fix:
      'No tidy frees these. Do not throw inside the function given to minimize() or grads(): check the inputs first, ' +
      'or take the gradients with tf.variableGrads() and check the loss before applyGradients().',
  },
  'op-attributes': {
    title: 'TensorFlow keeps a kernel for each new seed or attribute (a fault in TF.js)',
    fix:
      'Use a fixed seed or attribute, or one of a few. For reproducible draws, take tf.randomUniform(), whose seed stays ' +
      'in JavaScript, and compare it with the cumulative probabilities.',
  },
  'native-growth': {
    title: 'native memory grows while the tensors do not',
    fix:
      'Look for native objects that are made in the loop and never closed (SavedModels, images, canvases), and for ops ' +
      'whose attributes change at each call.',
  },
  'long-scope': {
    title: 'a scope that stays open holds the objects of disposed tensors (a fault in TF.js)',
    fix: 'Open and end a scope for each iteration, or drop the outer scope: its tensors are disposed by hand already.',
  },
  'symbolic-apply': {
    title: 'each apply() to a symbolic tensor adds to the graph for good',
    fix: 'Apply a layer or model to tf.input() once and keep the result. For a shape alone, read outputShape.',
  },
  'pool-growth': {
    title: "new shapes keep adding to the GPU's free pool",
    fix: `The backend keeps freed memory, and reuses it only for the very same shape. ${FEWER_SHAPES}`,
  },
  'program-growth': {
    title: 'new shapes keep adding shader programs',
    fix: `The backend compiles programs for each shape, and keeps them all. ${FEWER_SHAPES}`,
  },
  'heap-growth': {
    title: 'the JavaScript heap grows while the tensors do not',
    fix:
      'Look for arrays, maps and listeners that gain an entry each iteration, such as results of dataSync(). Two heap ' +
      'snapshots (node --heapsnapshot-signal=SIGUSR2) will show which.',
  },
};

const TO_SETTLE: Record<LeakDoubt, string> = {
  few: 'It grew only a few times. Run more iterations.',
  'in-use':
    'Old tensors are still read, as in a buffer or cache that is not yet full. Run it for longer than that takes to fill.',
  'cut-short':
    'They may be held for later, as in a cache that is filling. It is a leak if their count passes the bound that you gave it, or if they outlast the work.',
  unchecked: 'Whether they are still held is not known. Run the program under `tfjs-memlab leaks`, which finds out.',
  ended: 'They are lost, but only in an early part of the run. It is a leak if that part grows with the input.',
  size: 'Inputs that are sorted by size look the same. Run a second pass over the data: a leak keeps growing.',
  'new-shapes': 'Run it for longer: a fixed set of shapes levels off, and ever new ones do not.',
  'outside-tensors': 'Run it for longer: a cache levels off, and a leak does not.',
};

export function adviceFor({ kind, cause, origin }: LeakFinding): Advice {
  const { title, fix } = ADVICE[cause];
  if (!origin || kind === 'gpu-pool' || cause.startsWith('tfjs-')) return { title, fix };
  const workaround =
    'The tensors are made inside a dependency. If it hands them back, or has a dispose() of its own, freeing them is ' +
    'up to you. If not, the fault is its own: wrap the call in tf.tidy(), or, if it is async, between ' +
    'tf.engine().startScope() and endScope(). At the line itself:';
  return { title, fix: `${workaround} ${fix}` };
}

/** What would settle a suspect. Null for a leak. */
export function toSettle({ doubt }: LeakFinding): string | null {
  return doubt && TO_SETTLE[doubt];
}
