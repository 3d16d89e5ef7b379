// The hooks that run for every tensor and every op. Each guards itself, and allocates nothing that it can avoid.
import { type Engine, isTensor, type KernelCall } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

function hookLifetimes(engine: Engine, tracker: Tracker): void {
  const { patches, births, buffers, labels } = tracker;
  patches.replace(engine, 'trackTensor', (track) => (tensor, backend) => {
    track.call(engine, tensor, backend);
    try {
      if (patches.active) births.born(tensor);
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
  const { patches, calls, ledger } = tracker;
  let clockAtOutermostScope = 0;
  patches.replace(engine, 'tidy', (tidy) => (nameOrFn, fn) => {
    const body = fn ?? nameOrFn;
    // The length of its source tells most functions apart, and V8 gives the source without copying it.
    if (calls.op === null && typeof body === 'function')
      calls.nextScopeHash = Function.prototype.toString.call(body).length;
    return tidy.call(engine, nameOrFn, fn);
  });
  patches.replace(engine, 'startScope', (start) => (name) => {
    try {
      const depth = engine.state.scopeStack.length;
      if (depth === 0) clockAtOutermostScope = ledger.clock;
      if (patches.active) calls.startScope(typeof name === 'string' ? name : undefined, depth);
    } catch (error) {
      tracker.fault(error);
    }
    start.call(engine, name);
  });
  patches.replace(engine, 'endScope', (end) => (result) => {
    end.call(engine, result);
    try {
      const depth = engine.state.scopeStack.length;
      if (depth === 0) {
        for (let entry = ledger.newest; entry && entry.born > clockAtOutermostScope; entry = entry.previous) {
          if (!tracker.births.isOfVariable(entry)) entry.origin.escapes = true;
        }
      }
      if (patches.active) calls.endScope(depth);
    } catch (error) {
      tracker.fault(error);
    }
  });
}

function hookKernels(engine: Engine, tracker: Tracker): void {
  const { patches, calls, births, labels, steps, leaks } = tracker;
  const start = ({ kernelName, inputs }: KernelCall): boolean => {
    const isOp = kernelName !== undefined && calls.startKernel(kernelName, engine.state.scopeStack.length);
    for (const name in inputs) {
      const input = inputs[name];
      const entry = input ? births.entryOf(input) : null;
      if (!entry) continue;
      if (steps.phase === 'forward') labels.noteInput(entry);
      leaks.read(entry);
    }
    return isOp;
  };
  patches.replace(engine, 'runKernelFunc', (run) => (call) => {
    let isOp = false;
    try {
      isOp = patches.active && start(call);
    } catch (error) {
      tracker.fault(error);
    }
    try {
      return run.call(engine, call);
    } catch (error) {
      patches.guard(() => tracker.failures.kernelFailed(error, call));
      throw error;
    } finally {
      if (isOp) patches.guard(() => calls.end());
    }
  });
}

export function hookEngine(engine: Engine, tracker: Tracker): void {
  hookLifetimes(engine, tracker);
  hookScopes(engine, tracker);
  hookKernels(engine, tracker);
}
