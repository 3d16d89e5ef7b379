import { isNativeBackend, type TensorInfo } from '../../tfjs/types.js';
import type { BackendSaver } from '../backend-saver.js';
import type { Store } from '../engine-types.js';
import { StandIn } from '../record/graph.js';
import type { Hook } from './hook.js';

/** Teaches a backend to count references to stand-ins, and to compute a value before it is read. */
export function hookBackend(saver: BackendSaver, hook: Hook): void {
  const { backend, record, arrays } = saver.parts;
  hook(backend, 'incRef', 'outer', (incRef) => (dataId) => {
    if (dataId instanceof StandIn && dataId.refs > 0) dataId.refs++;
    else incRef.call(backend, dataId);
  });
  hook(backend, 'disposeData', 'outer', (dispose) => (dataId, force) => {
    if (!(dataId instanceof StandIn)) {
      const isFreed = dispose.call(backend, dataId, force);
      if (!isFreed && record.length > 0) record.noteRelease(dataId);
      return isFreed;
    }
    if (--dataId.refs > 0) return false;
    record.dropStandIn(dataId);
    record.release(dataId.standsFor);
    return true;
  });
  for (const method of ['read', 'readSync', 'readToGPU']) {
    // Each takes a `dataId` first.
    hook(backend, method as 'readSync', 'outer', (read) => (dataId: object, ...rest: unknown[]) => {
      const tensor = { dataId } as TensorInfo;
      if (dataId instanceof StandIn) saver.resolve([tensor]);
      if (!saver.isInKernel) saver.recorder.beforeRead(tensor.dataId);
      return Reflect.apply(read, backend, [tensor.dataId, ...rest]);
    });
  }
  if (!isNativeBackend(backend)) return;
  // SavedModels and summaries reach TensorFlow with no kernel.
  hook(backend as Store & typeof backend, 'getInputTensorIds', 'outer', (upload) => (tensors) => {
    if (record.length > 0 && !saver.runner.isRunning) saver.resolve(tensors);
    for (const tensor of tensors) arrays.beforeUpload(tensor);
    return upload.call(backend, tensors);
  });
}
