import { formatShape } from '../../core/snapshot.js';
import type { Deferral } from '../../tfjs/deferral.js';
import type { Shape } from '../../tfjs/shapes/operand.js';
import type { Tensor } from '../../tfjs/types.js';
import type { BackendTraits } from '../backends.js';
import { isSameShape, type NamedInputs, type SavingEngine, type Store } from '../engine-types.js';
import type { RealTensors } from '../real-tensors.js';
import type { Call, StandIn, Value } from '../record/graph.js';
import type { HostArrays } from '../record/host-arrays.js';
import type { KernelRecord } from '../record/record.js';
import { tellOrigin } from './late-error.js';

export interface Parts {
  engine: SavingEngine;
  backend: Store;
  traits: BackendTraits;
  deferral: Deferral;
  tensors: RealTensors;
  arrays: HostArrays;
  record: KernelRecord;
}

/** Runs one call's kernel, and gives each output value its data. */
export function execute(parts: Parts, call: Call): void {
  const { engine, tensors, record, deferral } = parts;
  const { kernel, names, attrs, outputs } = call;
  const inputs = (names ? {} : []) as NamedInputs;
  const temporaries: Tensor[] = [];
  let made: Tensor[] = [];
  for (const watcher of deferral.watchers) watcher.kernelBegan(call.notes[call.watchers.indexOf(watcher)], outputs);
  // Some kernels leave their temporaries to the scope around them.
  engine.startScope(kernel.kernelName);
  try {
    call.inputs.forEach((value, at) => {
      inputs[names?.[at] ?? at] = asCalledWith(parts, value, call.shapes[at] as Shape, temporaries);
    });
    made = tensors.run(kernel, inputs, attrs);
    outputs.forEach((value, at) => {
      record.free(value);
      value.real = made[at] ?? null;
    });
    for (const value of outputs) checkRule(value);
  } catch (error) {
    const failed = { kernelName: kernel.kernelName, inputs, attrs };
    for (const watcher of deferral.watchers) watcher.kernelFailed(error, failed);
    tellOrigin(error, call);
    throw error;
  } finally {
    for (const temporary of temporaries) tensors.release(temporary);
    engine.endScope();
    for (const watcher of deferral.watchers) watcher.kernelEnded(made);
  }
}

/** An input with the shape and the contents that it had when the kernel was called. */
function asCalledWith({ tensors, arrays }: Parts, value: Value, shape: Shape, temporaries: Tensor[]): Tensor {
  const real = value.real as Tensor;
  const { snapshot, dtype } = value;
  const changed = snapshot && !arrays.isUnchanged(real.dataId, snapshot) ? snapshot : null;
  if (!changed && isSameShape(real.shape, shape)) return real;
  const tensor = changed ? tensors.fromValues(changed.slice(), shape, dtype) : tensors.view('Reshape', real, shape);
  temporaries.push(tensor);
  return tensor;
}

function checkRule({ real, shape, dtype }: Value): void {
  if (real?.dtype === dtype && isSameShape(real.shape, shape)) return;
  const got = real ? `${real.dtype} ${formatShape(real.shape)}` : 'nothing';
  throw new Error(
    `The memory saver expected ${dtype} ${formatShape(shape)} of a kernel that gave ${got}. Run without it.`,
  );
}

/** Moves the program's tensors from a computed value's stand-ins to its real data. */
export function settle(parts: Parts, value: Value): void {
  const { engine, backend, traits, tensors, arrays, record, deferral } = parts;
  const real = value.real as Tensor;
  arrays.noteMade(real);
  [...value.standIns].forEach((standIn: StandIn, at) => {
    const views = at > 0 ? [tensors.view(traits.renewer, real, standIn.shape)] : [];
    // Where a reshape keeps its `dataId`, the shape is the tensor's alone.
    const needsShape = at === 0 && !traits.keepsDataId.has('Reshape') && !isSameShape(real.shape, standIn.shape);
    if (needsShape) views.push(tensors.view('Reshape', real, standIn.shape));
    const { dataId } = views[0] ?? real;
    for (const view of views) arrays.noteMade(view);
    for (let ref = 0; ref < standIn.refs; ref++) backend.incRef(dataId);
    for (const tensor of standIn.tensors) {
      // A variable may have been assigned since.
      if (tensor.dataId !== standIn) continue;
      tensor.dataId = dataId;
      if (!tensor.isDisposedInternal) for (const watcher of deferral.watchers) watcher.settled(tensor);
    }
    standIn.settledAs = dataId;
    engine.removeDataId(standIn, backend);
    record.dropStandIn(standIn);
    for (const view of views) tensors.release(view);
  });
}
