// The hooks that tfjs-node's backend gets only where it has a GPU.
import type { KernelMeter } from '../../core/probe.js';
import { gpuScratchOf, isConvolution, takesGpuScratch } from '../../tfjs/scratch.js';
import type { NativeBackend, NativeOpAttr, TensorInfo } from '../../tfjs/types.js';
import type { GpuPlacement } from '../buffers/gpu-placement.js';
import type { HookParts } from './parts.js';

type OpCall = [op: string, attrs: NativeOpAttr[], inputs: TensorInfo[]];

const EXECUTES = ['executeSingleOutput', 'executeMultipleOutputs'];

function hookPlacement(backend: NativeBackend, placement: GpuPlacement, { patches }: HookParts): void {
  for (const method of EXECUTES) {
    patches.wrap(backend, method, (_backend, args) => {
      placement.beforeOp(...(args as OpCall));
      return (results, threw) => {
        if (!threw) for (const result of [results].flat()) placement.noteResult(result as TensorInfo);
      };
    });
  }
  patches.wrap(backend, 'getInputTensorIds', (_backend, [inputs]) => {
    for (const input of inputs as TensorInfo[]) placement.beforeUpload(input);
    return undefined;
  });
  patches.wrap(backend, 'disposeData', (_backend, [dataId]) => (wasDeleted) => {
    if (wasDeleted) placement.noteDeleted(dataId as object);
  });
}

/** Meters the kernels that take scratch space. TensorFlow tunes a convolution the first time that it meets its shapes. */
function hookScratch(backend: NativeBackend, meter: KernelMeter, { patches, failures }: HookParts): void {
  const tuned = new Set<string>();
  const expectedIfTuning = ([op, opAttrs, inputs]: OpCall, { shape: output }: TensorInfo): number[] | null => {
    const attrs = Object.fromEntries(opAttrs.map(({ name, value }) => [name, value]));
    const kernel = { inputs: inputs.map(({ shape }) => shape), output, attrs };
    const key = op + JSON.stringify(kernel);
    return tuned.size < tuned.add(key).size ? gpuScratchOf(op, kernel) : null;
  };
  for (const method of EXECUTES) {
    patches.wrap(backend, method, (_backend, args) => {
      const [op] = args as OpCall;
      failures.scratchBytes = null;
      if (!takesGpuScratch(op)) return undefined;
      meter.begin();
      return (result, threw) => {
        if (threw) failures.scratchBytes = meter.fail();
        else if (isConvolution(op)) meter.end(expectedIfTuning(args as OpCall, result as TensorInfo));
      };
    });
  }
}

/** These go on after the hooks of every native backend, and so around them: an op is placed before its results are born. */
export function hookNativeGpu(backend: NativeBackend, placement: GpuPlacement, parts: HookParts): void {
  hookPlacement(backend, placement, parts);
  const meter = parts.host.probe.kernels;
  if (meter) hookScratch(backend, meter, parts);
}
