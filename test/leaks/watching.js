// Watches a function for leaks in the test's own process, and reads the verdict back through a capture.
import { CaptureEncoder } from '../../dist/src/formats/capture-encoder.js';
import { HEADER } from '../../dist/src/formats/capture-format.js';
import { readCapture } from '../../dist/src/formats/capture-reader.js';
import { startSideTracker } from '../../dist/src/node/side-tracker.js';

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
export const FINISHED = { exitCode: 0, signal: null, error: null };

/** `end` is how the capture says that the run ended. `grownBy` is TF.js's own count of the tensors left. */
export async function watch(tf, work, { thorough = true, end = FINISHED } = {}) {
  const encoder = new CaptureEncoder();
  let capture = `${HEADER}\n${encoder.encode({ type: 'run', ...RUN })}`;
  const before = tf.memory().numTensors;
  const { stop } = startSideTracker('the test', thorough, (record) => {
    capture += encoder.encode(record);
  });
  let result;
  try {
    result = await work(tf);
  } finally {
    stop();
  }
  const grownBy = tf.memory().numTensors - before;
  while (tf.engine().state.scopeStack.length > 0) tf.engine().endScope();
  if (end) capture += encoder.encode({ type: 'end', ...end });
  const profile = readCapture([Buffer.from(capture)]);
  return { ...profile.leaks, profile, capture, result, grownBy };
}
