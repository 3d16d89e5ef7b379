import type { Backend, Tensor } from '../../tfjs/types.js';
import type { BufferFinder } from '../buffers/finders.js';
import { hookAsyncReads } from './async-reads.js';
import { BackendHooks } from './backends.js';
import { ClassDiscovery } from './class-discovery.js';
import { DisposalHooks } from './disposals.js';
import { hookEngine } from './engine.js';
import { hookFinalizers } from './finalizers.js';
import { hookGpuStart } from './gpu-backend.js';
import { gradientNamer, hookGradients, type NameGradient } from './gradients.js';
import { GraphHooks } from './graphs.js';
import { LayerHooks } from './layers.js';
import { hookLoops } from './loops.js';
import { hookManifests } from './manifests.js';
import { OptimizerHooks } from './optimizers.js';
import type { HookParts } from './parts.js';
import { hookSavedModels } from './saved-models.js';
import { hookSaver } from './saver.js';
import { strayBufferCheck } from './stray-buffers.js';

/** All of the tracker's hooks: on the engine at once, and on backends and classes as the program comes to them. */
export class Hooks {
  readonly #parts: HookParts;
  readonly #nameGradient: NameGradient;
  readonly #backends: BackendHooks;
  readonly #disposals: DisposalHooks;
  readonly #layers: LayerHooks;
  readonly #graphs: GraphHooks;
  readonly #classes: ClassDiscovery;
  #hasHookedReads = false;

  constructor(parts: HookParts) {
    this.#parts = parts;
    this.#nameGradient = gradientNamer(parts);
    this.#backends = new BackendHooks(parts);
    const optimizers = new OptimizerHooks(parts, this.#nameGradient);
    this.#disposals = new DisposalHooks(parts);
    this.#layers = new LayerHooks(parts, optimizers, this.#disposals);
    this.#graphs = new GraphHooks(parts);
    this.#classes = new ClassDiscovery(parts, { optimizers, layers: this.#layers, graphs: this.#graphs });
  }

  install(): void {
    const { engine, host, patches, lifetimes, leaks } = this.#parts;
    hookEngine(this.#parts);
    hookSaver(this.#parts);
    hookGradients(this.#parts, this.#nameGradient);
    hookGpuStart(this.#parts);
    hookManifests(this.#parts);
    hookSavedModels(this.#parts);
    leaks.onCheck = strayBufferCheck(this.#parts);
    patches.onUndo(() => leaks.abort());
    if (host.thorough) hookFinalizers(this.#parts);
    if (host.findsLoops) hookLoops(this.#parts);
    if (host.callers) patches.onUndo(host.callers.start());
    for (const variable of Object.values(engine.state.registeredVariables)) lifetimes.entryOf(variable);
    this.#classes.start();
  }

  attachBackend(backend: Backend): BufferFinder {
    const finder = this.#backends.attach(backend);
    // TF.js has loaded by the time that a backend has a tensor.
    this.#classes.searchPackages();
    this.#disposals.hookUses();
    return finder;
  }

  hookReadsOf(tensor: Tensor): void {
    if (!this.#hasHookedReads) hookAsyncReads(tensor, this.#parts);
    this.#hasHookedReads = true;
  }

  /** For a LayersModel or a GraphModel whose class may not have been found. */
  hookModel(model: object): void {
    const prototype = Object.getPrototypeOf(model);
    if ('executeAsync' in model) this.#graphs.hookModelClass(prototype);
    else this.#layers.hookClass(prototype);
  }
}
