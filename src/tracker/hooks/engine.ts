// The hooks that run for every tensor and every op. Each asks the cursor first, and allocates nothing.

import { type Engine, isTensor, type KernelCall } from '../../tfjs/types.js';
import { hasCostlyAttributes } from '../leaks/non-tensor-growth.js';
import type { Entry } from '../ledger/entries.js';
import { uninlined } from '../repeats/uninlined.js';
import { hashFunction } from '../stacks/signatures.js';
import type { Tracker } from '../tracker.js';

/** In place of the hash of a `tidy` that needs none. */
const TFJS_TIDY = 1;

function hookLifetimes(engine: Engine, tracker: Tracker): void {
  const { patches, cursor, feed, births, buffers, labels, leaks } = tracker;
  patches.replace(engine, 'trackTensor', (track) => (tensor, given) => {
    const { state } = engine;
    const known = state.numDataBuffers;
    track.call(engine, tensor, given);
    const backend = state.numDataBuffers > known ? (given ?? engine.backendInstance) : null;
    if (!cursor.passesBirth(tensor, backend) && !cursor.passesAssign(tensor)) feed.born(tensor, backend);
  });
  const dying = feed.define((entry: Entry) => births.dying(entry));
  patches.replace(engine, 'disposeTensor', (dispose) => (tensor) => {
    if (!cursor.passesTensor(dying, tensor.id)) feed.about(dying, tensor);
    dispose.call(engine, tensor);
  });
  const saved = feed.define((entry: Entry) => labels.noteSaved(entry));
  const kept = feed.define((entry: Entry) => {
    entry.origin.escapes = true;
    labels.noteKept(entry);
    leaks.mark(entry, 'kept', null);
  });
  patches.replace(engine, 'keep', (keep) => (tensor) => {
    const { gradientDepth, kernelDepth } = engine.state;
    const kind = gradientDepth > 0 && kernelDepth > 0 ? saved : kept;
    if (!cursor.passesTensor(kind, tensor?.id) && isTensor(tensor)) feed.about(kind, tensor);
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

function hookTidies(engine: Engine, tracker: Tracker): void {
  const { patches, cursor, feed, repeats, calls, labels, steps } = tracker;
  const started = feed.define((hash: number) => calls.startTidy(hash));
  const ended = feed.define(() => calls.endTidy());
  /** In an op, a layer, a gradient or an update, the place and the calls before it are enough to tell a `tidy` by. */
  const isUsers = (): boolean => {
    const next = repeats.follower?.next;
    if (next?.kind === started) return next.key !== TFJS_TIDY;
    if (next) patches.shield(() => repeats.interrupt());
    const { phase } = steps;
    return calls.op === null && labels.place === labels.nowhere && (phase === 'outside' || phase === 'forward');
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

function hookScopes(engine: Engine, tracker: Tracker): void {
  const { patches, cursor, feed, calls, leaks } = tracker;
  const started = feed.define((name: unknown, depth: number) => {
    if (calls.startScope(typeof name === 'string' ? name : null, depth)) leaks.buildups.noteScope(depth);
  });
  patches.replace(engine, 'startScope', (start) => (name) => {
    if (!cursor.passes(started, name)) feed.send(started, name, engine.state.scopeStack.length);
    start.call(engine, name);
  });
  const ended = feed.define((_key: null, depth: number) => calls.endScope(depth));
  const checkOutermost = uninlined(() => patches.shield(() => leaks.buildups.checkScope(true)));
  patches.replace(engine, 'endScope', (end) => (result) => {
    const { scopeStack } = engine.state;
    if (scopeStack.length === 1) checkOutermost();
    end.call(engine, result);
    if (!cursor.passes(ended, null)) feed.send(ended, null, scopeStack.length);
  });
}

function hookKernels(engine: Engine, tracker: Tracker): void {
  const { patches, cursor, feed, repeats, calls, leaks, failures } = tracker;
  const { read } = feed;
  const started = feed.define(
    (name: string | undefined, depth: number) => name !== undefined && calls.startKernel(name, depth),
  );
  const ended = feed.define(() => calls.end());
  /** Says whether the kernel is an op of its own. */
  const start = uninlined((call: KernelCall): boolean => {
    const isOp = feed.send(started, call.kernelName, engine.state.scopeStack.length);
    if (!hasCostlyAttributes(call)) return isOp;
    repeats.rehearsal?.takeCare();
    patches.shield(() => leaks.buildups.noteKernel(call));
    return isOp;
  });
  const passed = uninlined((call: KernelCall, result: unknown) => failures.kernelPassed(call, result));
  const failed = (error: unknown, call: KernelCall): void => patches.guard(() => failures.kernelFailed(error, call));
  patches.replace(engine, 'runKernelFunc', (run) => (call) => {
    const isOp = !cursor.passes(started, call.kernelName) && start(call);
    const { inputs } = call;
    for (const name in inputs) {
      const input = inputs[name];
      if (input && !cursor.passesTensor(read, input.id)) feed.about(read, input);
    }
    try {
      const result = run.call(engine, call);
      if (!cursor.isOn) passed(call, result);
      return result;
    } catch (error) {
      failed(error, call);
      throw error;
    } finally {
      if (isOp) feed.send(ended, null);
    }
  });
}

export function hookEngine(engine: Engine, tracker: Tracker): void {
  hookLifetimes(engine, tracker);
  hookTidies(engine, tracker);
  hookScopes(engine, tracker);
  hookKernels(engine, tracker);
}
