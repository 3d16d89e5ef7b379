import type { Site } from '../../core/source-lines.js';
import { isRootPrototype, rootPrototypeOf } from '../../tfjs/field-traps.js';
import type { AfterCall } from '../../tfjs/patches.js';
import { isTensor, type Layer, type LayerWeight } from '../../tfjs/types.js';
import type { Routine } from '../activity/routines.js';
import { newPlace, type Place } from '../activity/state.js';
import type { Leave } from '../activity/steps.js';
import { siteOf } from '../stacks/line-site.js';
import { hashText } from '../stacks/signatures.js';
import type { DisposalHooks } from './disposals.js';
import { layerPath } from './layer-path.js';
import type { OptimizerHooks } from './optimizers.js';
import type { HookParts } from './parts.js';
import { hookTfjsLeaks } from './tfjs-leaks.js';

type LayerPlace = Place & Routine;

type Hook = (layer: Layer, args: unknown[]) => AfterCall | undefined;

/** A layer's or a model's input: a tensor, a list of them, or a record of them. */
function valuesIn(input: unknown): unknown[] {
  if (typeof input !== 'object' || input === null || isTensor(input)) return [input];
  return Array.isArray(input) || Object.getPrototypeOf(input) === rootPrototypeOf(input) ? Object.values(input) : [];
}

/** Finds layers, their weights, and a model's passes. */
export class LayerHooks {
  readonly #parts: HookParts;
  readonly #disposals: DisposalHooks;
  readonly #optimizers: OptimizerHooks;
  readonly #hooked = new WeakSet<object>();
  readonly #places = new WeakMap<Layer, LayerPlace>();
  readonly #addedAt = new WeakMap<Layer, Site | null>();
  readonly #namedModels = new WeakSet<Layer>();
  /** By method. These may run in every step, and so go through the feed. */
  readonly #stepHooks: Record<string, Hook>;
  /** These are rare, and so can afford to bring the ledger up to date. */
  readonly #hooks: Record<string, Hook>;
  #running: Layer | null = null;
  #isInSymbolicApply = false;

  constructor(parts: HookParts, optimizers: OptimizerHooks, disposals: DisposalHooks) {
    this.#disposals = disposals;
    this.#optimizers = optimizers;
    this.#parts = parts;
    const { feed, handlers, fastPath } = parts;
    const passBegan = handlers.defineCall((model: Layer) => {
      if (!this.#namedModels.has(model)) this.#nameWeights(model);
      return parts.steps.beginInference(true);
    });
    const predict: Hook = (model) => feed.enter(passBegan, model);
    const applied = handlers.defineCall((layer: Layer, hasData: boolean) => this.#apply(layer, hasData));
    const trainingPrepared = handlers.defineCall((model: Layer) => () => this.#prepareTraining(model));
    const noteCaller: Hook = () => void parts.origins.noteCaller();
    const noteTrainer: Hook = () => void this.#noteTrainer();
    this.#stepHooks = {
      apply: (layer, args) => {
        const hasData = isTensor(Array.isArray(args[0]) ? args[0][0] : args[0]);
        if (!hasData) fastPath.catchUp();
        return feed.enter(applied, layer, hasData);
      },
      predictLoop: predict,
      testLoop: predict,
      makeTrainFunction: (model) => feed.enter(trainingPrepared, model),
      trainOnBatch: noteTrainer,
    };
    this.#hooks = {
      addWeight: (layer) => (weight) => this.#nameWeight(weight as LayerWeight | undefined, layer),
      compile: (model) => () => this.#prepareTraining(model),
      fit: (model, args) => {
        this.#noteInputs(args.slice(0, 2));
        return noteTrainer(model, args);
      },
      fitDataset: noteTrainer,
      evaluateDataset: noteCaller,
      save: noteCaller,
    };
  }

  /** Hooks a class and those that it extends. */
  hookClass(prototype: object): void {
    if (isRootPrototype(prototype) || this.#hooked.has(prototype)) return;
    this.#hooked.add(prototype);
    for (const [method, hook] of Object.entries(this.#hooks)) {
      if (Object.hasOwn(prototype, method)) this.#parts.patches.wrapSynced(prototype, method, hook);
    }
    for (const [method, hook] of Object.entries(this.#stepHooks)) {
      if (Object.hasOwn(prototype, method)) this.#parts.patches.wrap(prototype, method, hook);
    }
    hookTfjsLeaks(prototype, this.#parts);
    this.#disposals.hookLayerClass(prototype);
    this.hookClass(Object.getPrototypeOf(prototype));
  }

  #placeOf(layer: Layer, parent: string | null): LayerPlace {
    let place = this.#places.get(layer);
    if (!place) {
      // A subclass is found here, by the hooks on the class that it extends.
      this.hookClass(Object.getPrototypeOf(layer));
      const path = layerPath(parent, String(layer.name));
      place = { ...newPlace(path, this.#addedAt.get(layer)), hash: hashText(path), isPlain: null, callsBack: true };
      this.#places.set(layer, place);
    }
    return place;
  }

  #apply(layer: Layer, hasData: boolean): Leave | undefined {
    if (this.#running === layer) return undefined;
    const { state, steps, origins, listeners, ops, nonTensors } = this.#parts;
    const outer = { place: state.place, layer: this.#running };
    const isFirstSymbolic = !hasData && !this.#isInSymbolicApply;
    if (isFirstSymbolic) nonTensors.noteSymbolicApply(layer);
    if (isFirstSymbolic && !this.#addedAt.has(layer)) this.#addedAt.set(layer, siteOf(origins.read().stack));
    this.#isInSymbolicApply ||= isFirstSymbolic;
    const isModel = layer.layers !== undefined;
    // A model that is applied to symbols is becoming part of another, and its name goes before its layers' from now on.
    if (isModel && !hasData) this.#nest(layer, outer.place.layer);
    if (isModel && !this.#namedModels.has(layer)) this.#nameWeights(layer);
    const endPass = hasData ? steps.beginInference(isModel) : undefined;
    const place = isModel ? this.#places.get(layer) : this.#placeOf(layer, outer.place.layer);
    if (place) state.place = place;
    origins.signatures.enter(place?.hash ?? 0);
    const endRoutine = hasData && place && !isModel ? ops.beginRoutine(place) : undefined;
    this.#running = layer;
    return (threw) => {
      if (isFirstSymbolic) this.#isInSymbolicApply = false;
      endRoutine?.();
      if (hasData && place && !isModel) listeners.layerEnded(place.layer);
      origins.signatures.leave();
      state.place = outer.place;
      this.#running = outer.layer;
      endPass?.(threw);
    };
  }

  #nest(layer: Layer, parent: string | null): void {
    this.#places.delete(layer);
    this.#namedModels.delete(layer);
    const { layer: path } = this.#placeOf(layer, parent);
    for (const inner of layer.layers ?? []) this.#nest(inner, path);
  }

  #nameWeight(weight: LayerWeight | undefined, madeBy: Layer): void {
    if (!weight) return;
    const { state, lifetimes } = this.#parts;
    // An RNN's cell makes the weights, while the RNN is the layer that is applied.
    const layer = state.place.layer ?? this.#placeOf(madeBy, null).layer;
    const role = weight.trainable && madeBy.trainable ? 'trainable' : 'frozen';
    lifetimes.label(weight.val, { name: weight.originalName, layer, role });
  }

  #nameWeights(model: Layer): void {
    this.#namedModels.add(model);
    const { lifetimes } = this.#parts;
    const visit = (layer: Layer, parent: string | null, isTrained: boolean): void => {
      // A Sequential takes in its first layer without applying it.
      if (layer.layers && layer !== model && !this.#places.has(layer)) this.#nest(layer, parent);
      const path = layer.layers ? (this.#places.get(layer)?.layer ?? parent) : this.#placeOf(layer, parent).layer;
      for (const inner of layer.layers ?? []) visit(inner, path, isTrained && layer.trainable);
      if (layer.layers) return;
      const trained = new Set(isTrained ? layer.trainableWeights : []);
      for (const weight of layer.weights) {
        const known = lifetimes.entryOf(weight.val)?.tag.layer;
        const within = known?.startsWith(`${path}/`) ? known : path;
        const role = trained.has(weight) && weight.trainable ? 'trainable' : 'frozen';
        lifetimes.label(weight.val, { category: 'parameter', name: weight.originalName, layer: within, role });
      }
    };
    visit(model, null, true);
  }

  #prepareTraining(model: Layer): void {
    const { optimizer_: optimizer } = model;
    if (!optimizer) return;
    this.#nameWeights(model);
    this.#optimizers.hookClass(Object.getPrototypeOf(optimizer));
    this.#optimizers.nameState(optimizer);
  }

  /** The stacks that were learnt in one line's training do not hold for another's. */
  #noteTrainer(): void {
    const { origins, fastPath } = this.#parts;
    origins.noteCaller();
    const trainer = origins.callerHash();
    if (trainer === origins.signatures.trainer) return;
    fastPath.catchUp();
    origins.signatures.trainer = trainer;
  }

  #noteInputs(inputs: unknown[]): void {
    const { lifetimes, labels } = this.#parts;
    for (const value of inputs.flatMap(valuesIn)) {
      const entry = isTensor(value) ? lifetimes.entryOf(value) : null;
      if (entry) labels.noteInput(entry);
    }
  }
}
