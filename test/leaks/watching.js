// Watches a function for leaks in the test's own process, and reads the verdict back through a capture.
import { readCapture } from '../../dist/src/formats/capture-reader.js';
import { FINISHED, recordCapture } from '../support/tracking.js';

const RUN = {
  runId: 'test',
  startedAt: '',
  command: [],
  cwd: '',
  pid: 1,
  threadId: 0,
  nodeVersion: '',
  planned: false,
};

/** `end` is how the capture says that the run ended. `grownBy` is TF.js's own count of the tensors left. */
export async function watch(tf, work, { thorough = true, end = FINISHED } = {}) {
  const before = tf.memory().numTensors;
  const { stop, add, text } = recordCapture(thorough, { type: 'run', ...RUN });
  let result;
  try {
    result = await work(tf);
  } finally {
    stop();
  }
  const grownBy = tf.memory().numTensors - before;
  while (tf.engine().state.scopeStack.length > 0) tf.engine().endScope();
  if (end) add({ type: 'end', ...end });
  const capture = text();
  const profile = readCapture([Buffer.from(capture)]);
  return { ...profile.leaks, profile, capture, result, grownBy };
}
