import type { NativeBackend, NativeOpAttr, TensorInfo } from '../../tfjs/types.js';
import type { GpuPlacement } from '../buffers/gpu-placement.js';
import { NativeFinder } from '../buffers/native-finder.js';
import { uninlined } from '../repeats/uninlined.js';
import { hookNativeGpu } from './native-gpu.js';
import type { HookParts } from './parts.js';

/** `placement` is there where the backend has a GPU. */
type HookNative = (backend: NativeBackend, device: string, placement: GpuPlacement | undefined) => NativeFinder;

/** Returns the function that hooks one of tfjs-node's backends, and gives the finder that those hooks keep informed. */
export function nativeBackendHooks(parts: HookParts): HookNative {
  const { engine, host, patches, cursor, feed, handlers, ledger, dataIds, steps, failures, listeners } = parts;
  // A native op does nothing to the ledger, and only has to be the same in a repeat.
  const opBegan = handlers.define(() => {});
  const savedModelBegan = handlers.defineCall(() => steps.beginInference(true));
  const beforeUpload = (values: ArrayBufferView): boolean => {
    if (host.probe.sharesArray?.(values)) return true;
    failures.beforeCopy(values);
    return false;
  };

  return (backend, device, placement) => {
    const finder = new NativeFinder(backend, device, { engine, ledger, dataIds, placement, beforeUpload });
    const { running } = finder;
    const noteUses = (inputs: TensorInfo[]): void => {
      failures.beginCopies();
      for (const input of inputs) {
        // In a repeat, the ledger learns of an upload when it catches up.
        if (feed.expected) finder.noteSharing(input);
        else if (finder.noteUse(input)) feed.needFullCheck();
      }
    };
    const noteTaken = (inputs: TensorInfo[]): void => {
      for (const { dataId } of inputs) if (dataId) listeners.downloaded(dataId, false);
    };
    const begin = uninlined((attrs: NativeOpAttr[], inputs: TensorInfo[]) => {
      if (!patches.active) return;
      if (feed.comparesEvents) feed.send(opBegan, running.op);
      try {
        // tf.node's encoders run their ops with no kernel around them.
        if (engine.state.kernelDepth === 0) noteTaken(inputs);
        if (finder.noteSettings(attrs, inputs)) feed.needFullCheck();
        noteUses(inputs);
      } catch (error) {
        patches.fail(error);
      }
    });
    for (const method of ['executeSingleOutput', 'executeMultipleOutputs'] as const) {
      type Execute = (op: string, attrs: NativeOpAttr[], inputs: TensorInfo[], outputs?: number) => unknown;
      patches.replace(backend as Record<typeof method, Execute>, method, (execute) => (op, attrs, inputs, outputs) => {
        running.op = op;
        running.inputs = inputs;
        if (!cursor.passes(opBegan, op)) begin(attrs, inputs);
        try {
          return execute.call(backend, op, attrs, inputs, outputs);
        } finally {
          running.inputs = null;
        }
      });
    }
    const noteOtherUses = (inputs: TensorInfo[]): void =>
      patches.runSafely(() => {
        noteTaken(inputs);
        noteUses(inputs);
      });
    patches.replace(backend, 'getInputTensorIds', (upload) => (inputs) => {
      // A SavedModel or a summary writer is taking them.
      if (running.inputs === null) noteOtherUses(inputs);
      return upload.call(backend, inputs);
    });
    patches.wrap(backend, 'runSavedModel', () => feed.enter(savedModelBegan, null));
    if (placement) hookNativeGpu(backend, placement, parts);
    return finder;
  };
}
