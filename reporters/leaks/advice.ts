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
      'Keep the result in a variable and call dispose() on it after its last use, or before a new one takes its place. ' +
      'If it is used at once, with no await, you can instead put the call and its use inside tf.tidy(), and return no tensor.',
  },
  'chain-intermediates': {
    title: 'intermediate results are never disposed',
    fix:
      'Each op makes a tensor of its own, and these only feed a later op. Wrap the whole expression in ' +
      'tf.tidy(() => ...), which frees all but what it returns. Leave any await, and any call that it waits for, outside.',
  },
  'unused-output': {
    title: 'one of several outputs is never disposed',
    fix:
      "Every output of a call is its caller's to free, used or not. Keep the whole result in a variable, and pass that to " +
      'tf.dispose(), which takes an array or an object.',
  },
  'partial-clean-up': {
    title: 'only some of the tensors that are made together are disposed',
    fix:
      'If they are in an array or an object, pass the whole of it to tf.dispose(). If each belongs to a request of its own, see that ' +
      'every path through a request disposes it.',
  },
  replaced: {
    title: 'a value is replaced on each pass, and the old one is never disposed',
    fix:
      'The next pass needs the result, so dispose the old value as it is replaced: const old = state; state = next(old); ' +
      'old.dispose(). If the first value is still needed elsewhere, start from its clone().',
  },
  'async-code': {
    title: 'a tensor in async code is never disposed',
    fix:
      'Keep the tensor in a variable, and call dispose() on it once the last await that needs it is over. If it is ' +
      'stored for later, dispose it as it leaves that store.',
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
      'Other passes dispose their tensor from this call, so an error, an early return or a branch goes past the ' +
      'clean-up. Move the dispose() into a finally block.',
  },
  'disposed-use': {
    title: 'a use after dispose may be cutting the clean-up short',
    fix: 'Mend the use after dispose first, and run again. It throws as often as these are left.',
  },
  finalizer: {
    title: 'tensors wait for the garbage collector',
    fix:
      'The collector sees only their small wrappers, so it is in no hurry, and the finalizer runs late or never. Call ' +
      'dispose() on each tensor after its last use, and keep the finalizer only as a safety net.',
  },
  'saved-model': {
    title: 'SavedModels are never disposed',
    fix: 'Call dispose() on the old model before dropping it. TensorFlow holds its graph and weights until then.',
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
  'tfjs-graph-error': {
    title: 'a failing executeAsync() strands what its nodes had made (a fault in TF.js)',
    fix: 'They are never handed to you. Check the shape and type of each input before the call, so that it does not fail.',
  },
  'tfjs-prefetch': {
    title: 'a dataset is left with elements in its prefetch or shuffle buffer (a fault in TF.js)',
    fix:
      'Nothing frees those when the reading stops early, as with batchesPerEpoch or a break. Put take(n) ahead of ' +
      'prefetch() or shuffle(), with n the elements that are read, so that the buffer drains. Or drop the prefetch().',
  },
  'tfjs-saved-model-error': {
    title: "a SavedModel's failing predict() keeps its inputs (a fault in TF.js)",
    fix: 'No dispose() frees them. Check the shape and type of each input before the call, so that it does not fail.',
  },
  'kernel-scratch': {
    title: 'a kernel leaves buffers that no tensor owns',
    fix:
      'tf.memory() does not count them. In a kernel of your own, call backend.disposeData(info.dataId) on each ' +
      "intermediate once the output is made. If the kernel is TF.js's, use another op or backend.",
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
  backlog: 'A collection cleared them in the end. It comes when the JavaScript heap is full, however large they are.',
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

/** For a store whose tensors were seen to be lost. */
const EVICTED: Advice = {
  title: 'tensors leave their array or table undisposed',
  fix:
    'Dispose each tensor as it leaves: what shift() or pop() returns, and an entry that is deleted or overwritten. ' +
    'Before dropping a whole array, pass it to tf.dispose().',
};
/** For a heap that grows by about as much as one line reads. */
const KEPT_VALUES =
  'The values that this line reads would account for it. If they are kept, bound the array or map that holds them. If ' +
  'not, two heap snapshots (node --heapsnapshot-signal=SIGUSR2) will show what grows.';
const IN_DEPENDENCY =
  'The tensors are made inside a dependency. If it hands them back, or has a dispose() of its own, freeing them is up ' +
  'to you. If not, the fault is its own. Put a call that returns no promise in tf.tidy(). Put one that does between ' +
  'tf.engine().startScope() and endScope(), with no other tensor work going on meanwhile. At the line itself:';

function chiefAdvice({ cause, site, evidence }: LeakFinding): Advice {
  if (cause === 'collection' && evidence.lost > 0) return EVICTED;
  return cause === 'heap-growth' && site ? { ...ADVICE[cause], fix: KEPT_VALUES } : ADVICE[cause];
}

export function adviceFor(finding: LeakFinding): Advice {
  const { kind, cause, otherCauses = [], origin } = finding;
  const { title, fix } = chiefAdvice(finding);
  const isDependency = origin && kind === 'tensor' && !cause.startsWith('tfjs-') && cause !== 'disposed-use';
  const others = otherCauses.map((other) => `On the same line, ${ADVICE[other].title}. ${ADVICE[other].fix}`);
  return { title, fix: [...(isDependency ? [IN_DEPENDENCY] : []), fix, ...others].join(' ') };
}

/** What would settle a suspect. Null for a leak. */
export function toSettle({ doubt }: LeakFinding): string | null {
  return doubt && TO_SETTLE[doubt];
}
