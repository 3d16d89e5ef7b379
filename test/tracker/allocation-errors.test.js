import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failedRequestOf } from '../../dist/src/tracker/oom/allocation-errors.js';

const status = (code, message) => new Error(`Invalid TF_Status: ${code}\nMessage: ${message}`);
const tensor = (...shape) => ({ shape, dtype: 'float32' });

test("a GPU's errors give their size and device, or have the size inferred", () => {
  const named =
    'OOM when allocating tensor with shape[8,3] and type int64 on /task:0/device:GPU:1 by allocator GPU_1_bfc';
  assert.deepEqual(failedRequestOf(status(8, named), null), {
    source: 'native',
    device: 'gpu:1',
    requestedBytes: 192,
    requestedShape: [8, 3],
    requestInferred: false,
  });
  const sizeFor = (kernelName, inputs, attrs) =>
    failedRequestOf(status(8, 'failed to allocate memory'), { kernelName, inputs, attrs }).requestedBytes;
  assert.equal(sizeFor('Add', { a: tensor(5, 1, 3), b: tensor(7, 1) }), 4 * 5 * 7 * 3);
  assert.equal(sizeFor('Greater', { a: tensor(5), b: tensor() }), 5);
  assert.equal(sizeFor('BatchMatMul', { a: tensor(2, 9, 3), b: tensor(2, 9, 5) }, { transposeA: true }), 4 * 2 * 3 * 5);
  assert.equal(sizeFor('Conv2D', { x: tensor(1, 8, 8, 3), filter: tensor(3, 3, 3, 4) }, { pad: 'same' }), null);
  assert.equal(failedRequestOf(status(13, 'Dst tensor is not initialized.'), null).source, 'native');
});

test("cuDNN's own error asks for the least workspace that would have done", () => {
  const failed = (engine, reason) => `\n  Profiling failure on CUDNN engine ${engine}: ${reason}`;
  const lacks = (bytes, engine) =>
    failed(engine, `RESOURCE_EXHAUSTED: Out of memory while trying to allocate ${bytes} bytes.`);
  const requestOf = (reasons) => failedRequestOf(status(5, `No algorithm worked!  Error messages:${reasons}`), null);
  const { requestedBytes, isWorkspace } = requestOf([30_937_792, 16_777_216, 17_984_512].map(lacks).join(''));
  assert.deepEqual([requestedBytes, isWorkspace], [16_777_216, true]);
  const later =
    'The primary convolution algorithm failed memory allocation, while a secondary algorithm is not provided.';
  assert.equal(failedRequestOf(status(3, later), null).isWorkspace, true);
  assert.equal(requestOf(failed(1, 'UNKNOWN: CUDNN_STATUS_EXECUTION_FAILED')), null);
});

test('other errors, and things that are not errors, are no failed allocation', () => {
  const others = [
    status(3, 'Incompatible shapes'),
    new RangeError('Invalid typed array length: -1'),
    new RangeError('Invalid typed array length: 12'),
    new Error('CUDA_ERROR_OUT_OF_MEMORY is a name in my log'),
    { message: 8 },
    null,
    'Array buffer allocation failed',
  ];
  for (const error of others) assert.equal(failedRequestOf(error, null), null);
});
