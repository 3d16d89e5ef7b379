import { passesThrough } from '../../core/leaks/stacks.js';
import { isVariable, type Layer, type LayerWeight, type Tensor } from '../../tfjs/types.js';
import type { Disposal } from '../leaks/disposed-uses.js';
import type { Origin } from '../stacks/origins.js';
import type { HookParts } from './parts.js';

/** A normal run reads the stacks of this many disposals after each new kind of use, so that a repeat has all its lines. */
const READS_AFTER_A_USE = 2000;

/** TF.js keeps its Tensor class here for all its copies. */
interface Environment {
  global?: { _tfGlobals?: Map<string, { prototype: object }> };
}

/** Sees the uses of disposed tensors, which the program may catch, and remembers what disposed them. */
export class DisposalHooks {
  readonly #parts: HookParts;
  readonly #hooked = new WeakSet<object>();
  #hasHookedDisposals = false;
  #readsLeft = 0;
  /** The scope that is ending. One stack serves all its tensors. */
  #ending: { by: Disposal['by']; origin?: Origin } | null = null;

  constructor(parts: HookParts) {
    this.#parts = parts;
  }

  /** For when TF.js has loaded. A tensor's methods check that it is alive, and an op fails as it looks for the data. */
  hookUses(): void {
    const { engine, host, patches } = this.#parts;
    if (this.#hooked.has(engine)) return;
    this.#hooked.add(engine);
    const tensorClass = (engine.ENV as Environment).global?._tfGlobals?.get('Tensor');
    if (tensorClass) this.#hookCheck<Tensor>(tensorClass.prototype, 'throwIfDisposed', (tensor) => this.#check(tensor));
    patches.replace(engine, 'moveData', (move) => (backend, dataId) => {
      const holder = engine.state.tensorInfo.get(dataId)?.backend ?? backend;
      // A program can also hand a backend something that is no tensor.
      if (!patches.active || holder !== backend || !dataId) return move.call(engine, backend, dataId);
      patches.runSafely(() => this.#noteUse(null, dataId));
      // TF.js may now look for the data until its stack overflows, which our hooks would take for a fault of their own.
      const { active } = patches;
      patches.active = false;
      try {
        move.call(engine, backend, dataId);
      } finally {
        patches.active = active;
      }
    });
    if (host.thorough) this.#followDisposals(Infinity);
  }

  /** A layer and a weight make checks of their own, before any tensor is read. */
  hookLayerClass(prototype: object): void {
    if (!Object.hasOwn(prototype, 'addWeight') || !Object.hasOwn(prototype, 'assertNotDisposed')) return;
    const { patches, origins, lifetimes, leaks } = this.#parts;
    this.#hookCheck<Layer>(prototype, 'assertNotDisposed', (layer) => {
      if (layer._refCount === 0) this.#noteUse(layer.layers ? 'a model' : 'a layer', layer);
    });
    patches.wrap(prototype, 'addWeight', () => (weight) => {
      if (!weight) return;
      this.#hookCheck<LayerWeight>(Object.getPrototypeOf(weight), 'assertNotDisposed', ({ val }) => this.#check(val));
    });
    patches.wrapSynced<Layer>(prototype, 'dispose', (layer) => {
      if (layer._refCount !== 1) return undefined;
      const made = lifetimes.find(layer.weights[0]?.val.id ?? -1)?.origin ?? null;
      leaks.disposedUses.disposals.set(layer, { made, disposed: origins.read(), by: 'dispose' });
      return undefined;
    });
  }

  #hookCheck<Self>(prototype: object, name: string, check: (self: Self) => void): void {
    if (this.#hooked.has(prototype)) return;
    this.#hooked.add(prototype);
    this.#parts.patches.wrap<Self>(prototype, name, (self) => void check(self));
  }

  #check(tensor: Tensor): void {
    if (tensor.isDisposedInternal) this.#noteUse(`${tensor.dtype}[${tensor.shape.join(', ')}]`, tensor, tensor.dataId);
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
