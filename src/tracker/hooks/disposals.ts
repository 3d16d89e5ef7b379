import { passesThrough } from '../../core/leaks/stacks.js';
import { isVariable, type Layer, type Tensor } from '../../tfjs/types.js';
import type { Disposal } from '../leaks/disposed-uses.js';
import type { Origin } from '../stacks/origins.js';
import type { HookParts } from './parts.js';

/** A normal run reads the stacks of this many disposals after each new kind of use, so that a repeat has all its lines. */
const READS_AFTER_A_USE = 2000;

/** TF.js keeps its Tensor class here for all its copies. */
interface Environment {
  global?: { _tfGlobals?: Map<string, { prototype: Tensor & { throwIfDisposed(): void } }> };
}

/** Sees the uses of disposed tensors, which the program may catch, and remembers what disposed them. */
export class DisposalHooks {
  readonly #parts: HookParts;
  #hasHookedUses = false;
  #hasHookedDisposals = false;
  #readsLeft = 0;
  /** The scope that is ending. One stack serves all its tensors. */
  #ending: { by: Disposal['by']; origin?: Origin } | null = null;

  constructor(parts: HookParts) {
    this.#parts = parts;
  }

  /** For when TF.js has loaded. A tensor's methods check that it is alive, and an op fails as it looks for the data. */
  hookUses(): void {
    if (this.#hasHookedUses) return;
    this.#hasHookedUses = true;
    const { engine, host, patches } = this.#parts;
    const used = (tensor: Tensor): void =>
      patches.runSafely(() => this.#noteUse(`${tensor.dtype}[${tensor.shape.join(', ')}]`, tensor, tensor.dataId));
    const tensorClass = (engine.ENV as Environment).global?._tfGlobals?.get('Tensor');
    if (tensorClass) {
      patches.replace(tensorClass.prototype, 'throwIfDisposed', (check) => {
        return function (this: Tensor): void {
          if (this.isDisposedInternal) used(this);
          check.call(this);
        };
      });
    }
    patches.wrap(engine, 'moveData', (_engine, [, dataId]) => {
      // A program can also hand a backend something that is no tensor.
      if (dataId && !engine.state.tensorInfo.has(dataId)) this.#noteUse(null, dataId);
      return undefined;
    });
    if (host.thorough) this.#followDisposals(Infinity);
  }

  /** A layer makes a check of its own, before any of its weights is read. That is hooked once a layer is disposed. */
  hookLayerClass(prototype: object): void {
    if (!Object.hasOwn(prototype, 'dispose') || !Object.hasOwn(prototype, 'assertNotDisposed')) return;
    const { patches, origins, lifetimes, leaks } = this.#parts;
    const { disposals } = leaks.disposedUses;
    let isCheckHooked = false;
    patches.wrapSynced<Layer>(prototype, 'dispose', (layer) => {
      if (!isCheckHooked) {
        isCheckHooked = true;
        patches.wrap<Layer>(prototype, 'assertNotDisposed', (checked) => {
          if (checked._refCount === 0) this.#noteUse(checked.layers ? 'a model' : 'a layer', checked);
          return undefined;
        });
      }
      if (layer._refCount !== 1) return undefined;
      const made = lifetimes.find(layer.weights[0]?.val.id ?? -1)?.origin ?? null;
      disposals.set(layer, { made, disposed: origins.read(), by: 'dispose' });
      return undefined;
    });
  }

  #noteUse(what: string | null, ...keys: object[]): void {
    const { disposedUses } = this.#parts.leaks;
    const disposal = keys.map((key) => disposedUses.disposals.get(key)).find(Boolean);
    if (disposedUses.note(disposal, what) && !disposal) this.#followDisposals(READS_AFTER_A_USE);
  }

  #followDisposals(reads: number): void {
    this.#readsLeft = Math.max(this.#readsLeft, reads);
    if (this.#hasHookedDisposals) return;
    this.#hasHookedDisposals = true;
    const { engine, patches, nonTensors } = this.#parts;
    patches.replace(engine, 'endScope', (end) => (result) => {
      if (this.#readsLeft > 0) {
        this.#ending = { by: nonTensors.isOpenedByHand(engine.state.scopeStack.length - 1) ? 'endScope' : 'tidy' };
      }
      try {
        end.call(engine, result);
      } finally {
        this.#ending = null;
      }
    });
    patches.replace(engine, 'disposeTensor', (dispose) => (tensor) => {
      if (this.#readsLeft > 0) patches.runSynced(() => this.#remember(tensor));
      dispose.call(engine, tensor);
    });
  }

  /** Most tensors are TF.js's own temporaries, which the program never holds. Their stacks are not worth reading. */
  #remember(tensor: Tensor): void {
    const { state, lifetimes, origins, leaks } = this.#parts;
    if (state.op !== null || state.phase === 'backward' || state.phase === 'update') return;
    if (isVariable(tensor) && !lifetimes.disposingVariable) return;
    const made = lifetimes.find(tensor.id)?.origin ?? null;
    if (state.place !== state.nowhere && made && passesThrough(made.stack.frames, /apply$|^executeOp/)) return;
    const ending = this.#ending;
    if (!ending?.origin) this.#readsLeft--;
    const disposed = ending?.origin ?? origins.read();
    if (ending) ending.origin = disposed;
    const disposal = { made, disposed, by: ending?.by ?? 'dispose' };
    leaks.disposedUses.disposals.set(tensor, disposal).set(tensor.dataId, disposal);
  }
}
