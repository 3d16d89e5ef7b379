import { type Deferral, deferralOf, type RunningSaver } from '../tfjs/deferral.js';
import { joinChain, type Wrap } from '../tfjs/method-chain.js';
import type { Engine } from '../tfjs/types.js';
import { BackendSaver, MIN_DEFERRED_SIZE } from './backend-saver.js';
import { BACKENDS } from './backends.js';
import { type Gradient, type Kernel, registries, type SavingEngine, type Store } from './engine-types.js';
import { rewriteGradient } from './gradient-rewrites.js';
import { hookBackend } from './hooks/backend.js';
import { hookEngine } from './hooks/engine.js';
import type { Hook } from './hooks/hook.js';
import { hookOptimizers } from './hooks/optimizers.js';
import { Windows } from './windows.js';

/** Has a registry give what `replace` makes of each entry. */
function replaceEntries<Entry extends object>(
  registry: Map<string, Entry>,
  hook: Hook,
  replace: (entry: Entry, key: string) => Entry,
): void {
  const replacements = new WeakMap<Entry, Entry>();
  hook(registry, 'get', 'outer', (get) => (key) => {
    const entry = get.call(registry, key);
    return entry && (replacements.get(entry) ?? replacements.set(entry, replace(entry, key)).get(entry));
  });
}

/** Saves memory on one TF.js engine, from its construction until `stop`. The engine may still be loading. */
export class Saver implements RunningSaver {
  /** The share of extra work that may be spent on making tensors again in place of keeping them. */
  recompute: number;
  readonly #engine: SavingEngine;
  readonly #deferral: Deferral;
  readonly #windows: Windows;
  readonly #undo: (() => void)[] = [];
  readonly #savers = new WeakMap<Store, BackendSaver>();
  #latest: BackendSaver | null = null;

  constructor(given: Engine, recompute: number, packages: object[]) {
    const engine = given as SavingEngine;
    const hook = this.#hook;
    const savers = { latest: () => this.#latest, current: () => this.#current() };
    const windows = new Windows(engine, this, savers.latest);
    this.recompute = recompute;
    this.#engine = engine;
    this.#windows = windows;
    this.#deferral = deferralOf(engine);
    this.#deferral.saver = this;
    hookEngine(engine, windows, savers, hook);
    this.#undo.push(...hookOptimizers(engine, packages, windows, hook));
    const { kernels, gradients } = registries();
    replaceEntries<Kernel>(kernels, hook, (kernel) => ({
      ...kernel,
      kernelFunc: (args) => {
        const saver = this.#current();
        return saver?.parts.backend === args.backend
          ? saver.call(kernel, args, windows.isOpen)
          : kernel.kernelFunc(args);
      },
    }));
    const saverFor = (size: number): BackendSaver | null =>
      windows.isOpen && size >= MIN_DEFERRED_SIZE && !this.#latest?.isInKernel ? this.#current() : null;
    replaceEntries<Gradient>(gradients, hook, (gradient, name) => rewriteGradient(name, gradient, engine, saverFor));
  }

  get hasPending(): boolean {
    return (this.#latest?.parts.record.length ?? 0) > 0;
  }

  get sparedBytes(): number {
    return this.#latest ? this.#latest.parts.record.sparedBytes - this.#latest.runner.assignments.bytes : 0;
  }

  runWaiting(): void {
    if (this.hasPending) this.#windows.run();
  }

  stop(): void {
    try {
      this.#windows.leaveBackend();
    } finally {
      this.#windows.isOpen = false;
      this.#deferral.saver = null;
      for (const undo of this.#undo.splice(0)) undo();
    }
  }

  readonly #hook: Hook = (target, name, place, make) => {
    if (typeof target[name] === 'function') this.#undo.push(joinChain(target, name, make as unknown as Wrap, place));
  };

  #current(): BackendSaver | null {
    const engine = this.#engine;
    const backend = engine.backendInstance as Store | null;
    if (backend === this.#latest?.parts.backend) return this.#latest;
    const traits = BACKENDS[engine.backendName ?? ''];
    this.#latest = (backend && this.#savers.get(backend)) ?? null;
    if (this.#latest || !backend || !traits || this.#deferral.saver !== this) return this.#latest;
    this.#latest = new BackendSaver(engine, traits, this.#deferral, this);
    this.#savers.set(backend, this.#latest);
    hookBackend(this.#latest, this.#hook);
    return this.#latest;
  }
}
