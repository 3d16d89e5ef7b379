// The hooks that run for every tensor and every op. Each calls through and sends an event, unless the cursor passes it
// as the next of a step that repeats. None allocates.
import { isTensor, type KernelCall } from '../../tfjs/types.js';
import { hasCostlyAttributes } from '../leaks/non-tensor-growth.js';
import type { Entry } from '../ledger/entries.js';
import { uninlined } from '../repeats/uninlined.js';
import { hashFunction } from '../stacks/signatures.js';
import type { HookParts } from './parts.js';

/** In place of the hash of a `tidy` that needs none. */
const TFJS_TIDY = 1;

function hookLifetimes({ engine, patches, cursor, feed, handlers, lifetimes, labels }: HookParts): void {
  patches.replace(engine, 'trackTensor', (track) => (tensor, given) => {
    const { state } = engine;
    const known = state.numDataBuffers;
    track.call(engine, tensor, given);
    const backend = state.numDataBuffers > known ? (given ?? engine.backendInstance) : null;
    if (!cursor.passesBirth(tensor, backend) && !cursor.passesAssign(tensor)) feed.born(tensor, backend);
  });
  const dying = handlers.define((entry: Entry) => lifetimes.dying(entry));
  patches.replace(engine, 'disposeTensor', (dispose) => (tensor) => {
    if (!cursor.passesTensor(dying, tensor.id)) feed.about(dying, tensor);
    dispose.call(engine, tensor);
  });
  const saved = handlers.define((entry: Entry) => labels.noteSaved(entry));
  const kept = handlers.define((entry: Entry) => lifetimes.kept(entry));
  patches.replace(engine, 'keep', (keep) => (tensor) => {
    // The tape saves a tensor for the backward pass by keeping a clone of it, from inside the kernel.
    const { gradientDepth, kernelDepth } = engine.state;
    const type = gradientDepth > 0 && kernelDepth > 0 ? saved : kept;
    if (!cursor.passesTensor(type, tensor?.id) && isTensor(tensor)) feed.about(type, tensor);
    return keep.call(engine, tensor);
  });
  patches.wrapSynced(engine, 'disposeVariable', () => {
    lifetimes.disposingVariable = true;
    return () => {
      lifetimes.disposingVariable = false;
    };
  });
}

function hookData({ engine, patches, buffers, listeners }: HookParts): void {
  patches.wrapSynced(engine, 'moveData', (_engine, args) => {
    const [backend, dataId] = args as Parameters<typeof engine.moveData>;
    return () => buffers.moved(dataId, backend);
  });
  patches.wrap(engine, 'read', (_engine, [dataId]) => void listeners.downloaded(dataId as object, true));
  patches.wrap(engine, 'readSync', (_engine, [dataId]) => void listeners.downloaded(dataId as object, false));
}

function hookTidies({ engine, patches, cursor, feed, handlers, fastPath, ops, state }: HookParts): void {
  const started = handlers.define((hash: number) => ops.startTidy(hash));
  const ended = handlers.define(() => ops.endTidy());
  /** In an op, a layer, a gradient or an update, the place and the calls before it are enough to tell a `tidy` by. */
  const isUsers = (): boolean => {
    const { expected } = feed;
    if (expected?.type === started) return expected.key !== TFJS_TIDY;
    if (expected) patches.runSafely(() => fastPath.catchUp());
    const { phase } = state;
    return state.op === null && state.place === state.nowhere && (phase === 'outside' || phase === 'forward');
  };
  const start = uninlined((body: object) => feed.send(started, isUsers() ? hashFunction(body) : TFJS_TIDY));
  patches.replace(engine, 'tidy', (tidy) => (nameOrFn, fn) => {
    const body = fn ?? nameOrFn;
    if (typeof body !== 'function') return tidy.call(engine, nameOrFn, fn);
    const passes = cursor.passes(started, TFJS_TIDY) || (cursor.isOn && cursor.passes(started, hashFunction(body)));
    if (!passes) start(body);
    try {
      return tidy.call(engine, nameOrFn, fn);
    } finally {
      if (!cursor.passes(ended, null)) feed.send(ended, null);
    }
  });
}

function hookScopes({ engine, patches, cursor, feed, handlers, ops, nonTensors }: HookParts): void {
  const started = handlers.define((name: unknown, depth: number) => {
    if (ops.startScope(typeof name === 'string' ? name : null, depth)) nonTensors.noteScope(depth);
  });
  patches.replace(engine, 'startScope', (start) => (name) => {
    if (!cursor.passes(started, name)) feed.send(started, name, engine.state.scopeStack.length);
    start.call(engine, name);
  });
  const ended = handlers.define((_key: null, depth: number) => ops.endScope(depth));
  const checkOutermost = uninlined(() => patches.runSafely(() => nonTensors.checkScope(true)));
  patches.replace(engine, 'endScope', (end) => (result) => {
    const { scopeStack } = engine.state;
    if (scopeStack.length === 1) checkOutermost();
    end.call(engine, result);
    if (!cursor.passes(ended, null)) feed.send(ended, null, scopeStack.length);
  });
}

/** `zeros` and the random ops fill their arrays outside any kernel, and some kernels open scopes of their own. */
function hookScopeFailures({ engine, patches, listeners }: HookParts): void {
  const failed = (error: unknown): void => patches.runSynced(() => listeners.scopeFailed(error));
  // Written out in full, since a wrapper would add two frames to the stack for each scope and each kernel.
  patches.replace(engine, 'scopedRun', (scopedRun) => (start, end, work) => {
    const { kernelDepth } = engine.state;
    start();
    try {
      const result = work();
      end();
      return result;
    } catch (error) {
      // A kernel itself runs in such a scope, which frees nothing. `kernelFailed` comes next, and knows more.
      if (engine.state.kernelDepth === kernelDepth) failed(error);
      // Node shows the line that last threw an uncaught error, so TF.js ends the scope and throws it on.
      const fail = (): never => {
        throw error;
      };
      return scopedRun.call(engine, () => {}, end, fail);
    }
  });
}

function hookKernels({ engine, patches, cursor, feed, handlers, ops, nonTensors, listeners }: HookParts): void {
  const { read } = handlers;
  const started = handlers.define(
    (name: string | undefined, depth: number) => name !== undefined && ops.startKernel(name, depth),
  );
  const ended = handlers.define(() => ops.end());
  /** Says whether the kernel is an op of its own. */
  const start = uninlined((call: KernelCall): boolean => {
    const isOp = feed.send(started, call.kernelName, engine.state.scopeStack.length);
    if (!hasCostlyAttributes(call)) return isOp;
    feed.needFullCheck();
    patches.runSafely(() => nonTensors.noteKernel(call));
    return isOp;
  });
  const succeeded = uninlined((call: KernelCall, result: unknown) => {
    try {
      if (patches.active) listeners.kernelEnded(call, result);
    } catch (error) {
      patches.fail(error);
    }
  });
  const failed = (error: unknown, call: KernelCall): void =>
    patches.runSynced(() => listeners.kernelFailed(error, call));
  patches.replace(engine, 'runKernelFunc', (run) => (call) => {
    const isOp = !cursor.passes(started, call.kernelName) && start(call);
    const { inputs } = call;
    for (const name in inputs) {
      const input = inputs[name];
      if (input && !cursor.passesTensor(read, input.id)) feed.about(read, input);
    }
    try {
      const result = run.call(engine, call);
      if (!cursor.isOn) succeeded(call, result);
      return result;
    } catch (error) {
      failed(error, call);
      throw error;
    } finally {
      if (isOp) feed.send(ended, null);
    }
  });
}

export function hookEngine(parts: HookParts): void {
  hookLifetimes(parts);
  hookData(parts);
  hookTidies(parts);
  hookScopes(parts);
  hookScopeFailures(parts);
  hookKernels(parts);
}
