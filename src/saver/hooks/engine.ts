import { isVariable } from '../../tfjs/types.js';
import type { BackendSaver } from '../backend-saver.js';
import type { AssignableVariable, SavingEngine } from '../engine-types.js';
import { StandIn } from '../record/graph.js';
import type { Windows } from '../windows.js';
import type { Hook } from './hook.js';

/** The ops that fill an array which they show to nobody. */
const RANDOM_OP = /^(?:random(?:Normal|Uniform|Gamma)|truncatedNormal)__op$/;
/** A stand-in's list is cleared of disposed tensors when it has this many. */
const MAX_DISPOSED_TENSORS = 256;

export interface Savers {
  /** Of the backend that was last used. */
  latest(): BackendSaver | null;
  /** Of the engine's backend, which must have started. */
  current(): BackendSaver | null;
}

function hookWindows(engine: SavingEngine, windows: Windows, hook: Hook): void {
  hook(engine, 'tidy', 'inner', (tidy) => (nameOrFn, fn) => {
    // Written so that a nested `tidy` adds one frame to the stack.
    return windows.isOpen
      ? tidy.call(engine, nameOrFn, fn)
      : windows.enter('tidy', () => tidy.call(engine, nameOrFn, fn));
  });
  // Outside a tracker's wrapper, which names the gradients before their kernels run.
  hook(engine, 'gradients', 'outer', (gradients) => (...args) => {
    return windows.enter('gradients', () => gradients.apply(engine, args));
  });
  hook(engine, 'setBackend', 'outer', (setBackend) => (name) => {
    windows.leaveBackend();
    return setBackend.call(engine, name);
  });
}

function hookTensors(engine: SavingEngine, savers: Savers, hook: Hook): void {
  hook(engine, 'trackTensor', 'inner', (track) => (tensor, backend) => {
    track.call(engine, tensor, backend);
    const { dataId } = tensor;
    if (!(dataId instanceof StandIn)) return;
    if (dataId.tensors.push(tensor) < 2 * dataId.refs + MAX_DISPOSED_TENSORS) return;
    dataId.tensors = [...new Set(dataId.tensors)].filter(
      (other) => other.dataId === dataId && !other.isDisposedInternal,
    );
  });
  hook(engine, 'makeTensor', 'inner', (make) => (...args) => {
    const tensor = make.apply(engine, args);
    const isRandom = tensor.size > 1 && RANDOM_OP.test(engine.state.activeScope?.name ?? '');
    if (isRandom) savers.current()?.parts.arrays.noteMade(tensor);
    return tensor;
  });
  hook(engine, 'memory', 'inner', (memory) => () => {
    const info = memory.call(engine);
    savers.latest()?.parts.tensors.hideFrom(info);
    return info;
  });
}

function hookVariables(engine: SavingEngine, windows: Windows, savers: Savers, hook: Hook): void {
  // A variable starts on real data, so there is always something to put back.
  hook(engine, 'makeVariable', 'outer', (make) => (initial, trainable, name, dtype) => {
    const value = dtype && dtype !== initial.dtype ? initial.cast(dtype) : initial;
    savers.latest()?.resolve([value]);
    return make.call(engine, value, trainable, name, dtype);
  });
  // `assign` disposes a variable as a tensor, and then tracks it again.
  let isForGood = false;
  hook(engine, 'disposeTensor', 'outer', (dispose) => (tensor) => {
    const isAssign = windows.isOpen && !isForGood && isVariable(tensor);
    if (isAssign) savers.current()?.beforeAssign(tensor as AssignableVariable);
    dispose.call(engine, tensor);
  });
  hook(engine, 'disposeVariable', 'outer', (dispose) => (variable) => {
    savers.latest()?.runner.assignments.forget(variable as AssignableVariable);
    isForGood = true;
    try {
      dispose.call(engine, variable);
    } finally {
      isForGood = false;
    }
  });
}

export function hookEngine(engine: SavingEngine, windows: Windows, savers: Savers, hook: Hook): void {
  hookWindows(engine, windows, hook);
  hookTensors(engine, savers, hook);
  hookVariables(engine, windows, savers, hook);
}
