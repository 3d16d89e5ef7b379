// The hooks that run for every tensor and every op. Each guards itself, and allocates nothing that it can avoid.
import { type Engine, isTensor, type KernelCall } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

function hookLifetimes(engine: Engine, tracker: Tracker): void {
  const { patches, births, buffers, labels, leaks, calls } = tracker;
  patches.replace(engine, 'trackTensor', (track) => (tensor, backend) => {
    const { state } = engine;
    const known = state.numDataBuffers;
    track.call(engine, tensor, backend);
    try {
      calls.rankOfNextBirth = tensor.shape.length;
      if (patches.active)
        births.born(tensor, state.numDataBuffers > known ? (backend ?? engine.backendInstance) : null);
    } catch (error) {
      tracker.fault(error);
    }
  });
  patches.replace(engine, 'disposeTensor', (dispose) => (tensor) => {
    try {
      if (patches.active) births.dying(tensor);
    } catch (error) {
      tracker.fault(error);
    }
    dispose.call(engine, tensor);
  });
  patches.replace(engine, 'keep', (keep) => (tensor) => {
    try {
      const entry = patches.active && isTensor(tensor) ? births.entryOf(tensor) : null;
      if (entry && engine.state.gradientDepth > 0 && engine.state.kernelDepth > 0) {
        labels.noteSaved(entry);
      } else if (entry) {
        entry.origin.escapes = true;
        labels.noteKept(entry);
        leaks.mark(entry, 'kept', null);
      }
    } catch (error) {
      tracker.fault(error);
    }
    return keep.call(engine, tensor);
  });
  patches.around(engine, 'disposeVariable', () => {
    births.disposingVariable = true;
    return () => {
      births.disposingVariable = false;
    };
  });
  patches.around(engine, 'moveData', (_engine, args) => {
    const [backend, dataId] = args as Parameters<Engine['moveData']>;
    return () => buffers.moved(dataId, backend);
  });
}

function hookScopes(engine: Engine, tracker: Tracker): void {
  const { patches, calls, leaks, labels, steps } = tracker;
  patches.replace(engine, 'tidy', (tidy) => (nameOrFn, fn) => {
    const body = fn ?? nameOrFn;
    if (calls.op !== null || typeof body !== 'function' || !patches.active) return tidy.call(engine, nameOrFn, fn);
    // The length of its source tells most functions apart, and V8 gives the source without copying it.
    // In a layer, a gradient or an update, the place and the calls before it are enough.
    const isUsers = labels.place === labels.nowhere && (steps.phase === 'outside' || steps.phase === 'forward');
    calls.startTidy(isUsers ? Function.prototype.toString.call(body).length : 1);
    try {
      return tidy.call(engine, nameOrFn, fn);
    } finally {
      try {
        if (patches.active) calls.endTidy();
      } catch (error) {
        tracker.fault(error);
      }
    }
  });
  patches.replace(engine, 'startScope', (start) => (name) => {
    let isByHand = false;
    try {
      const depth = engine.state.scopeStack.length;
      isByHand = patches.active && calls.startScope(typeof name === 'string' ? name : undefined, depth);
    } catch (error) {
      tracker.fault(error);
    }
    start.call(engine, name);
    if (isByHand) patches.guard(() => leaks.buildups.noteScope());
  });
  patches.replace(engine, 'endScope', (end) => (result) => {
    const { scopeStack } = engine.state;
    if (scopeStack.length === 1 && calls.op === null) patches.guard(() => leaks.buildups.checkScope(true));
    end.call(engine, result);
    try {
      if (patches.active) calls.endScope(scopeStack.length);
    } catch (error) {
      tracker.fault(error);
    }
  });
}

function hookKernels(engine: Engine, tracker: Tracker): void {
  const { patches, calls, births, labels, steps, leaks, failures } = tracker;
  let largestInput = 0;
  const start = (call: KernelCall): boolean => {
    const { kernelName, inputs } = call;
    largestInput = 0;
    const isOp = kernelName !== undefined && calls.startKernel(kernelName, engine.state.scopeStack.length);
    for (const name in inputs) {
      const input = inputs[name];
      const entry = input ? births.entryOf(input) : null;
      if (!input || !entry) continue;
      if (input.size > largestInput) largestInput = input.size;
      if (steps.phase === 'forward') labels.noteInput(entry);
      leaks.read(entry);
    }
    leaks.buildups.noteKernel(call);
    return isOp;
  };
  const end = (): void => calls.end();
  const failed = (error: unknown, call: KernelCall): void => patches.guard(() => failures.kernelFailed(error, call));
  patches.replace(engine, 'runKernelFunc', (run) => (call) => {
    let isOp = false;
    try {
      isOp = patches.active && start(call);
    } catch (error) {
      tracker.fault(error);
    }
    const inputElements = largestInput;
    try {
      const result = run.call(engine, call);
      failures.kernelPassed(call, result, inputElements);
      return result;
    } catch (error) {
      failed(error, call);
      throw error;
    } finally {
      if (isOp) patches.guard(end);
    }
  });
}

export function hookEngine(engine: Engine, tracker: Tracker): void {
  hookLifetimes(engine, tracker);
  hookScopes(engine, tracker);
  hookKernels(engine, tracker);
}
