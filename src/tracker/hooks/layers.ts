import { isRootPrototype, rootPrototypeOf } from '../../tfjs/field-traps.js';
import type { AfterCall } from '../../tfjs/patches.js';
import { isTensor, type Layer, type LayerWeight } from '../../tfjs/types.js';
import { newPlace, type Place } from '../activity/labels.js';
import type { Stretch } from '../activity/ops.js';
import type { Leave } from '../repeats/feed.js';
import { hashText } from '../stacks/signatures.js';
import type { Tracker } from '../tracker.js';

type LayerPlace = Place & Stretch;

type Hook = (layer: Layer, args: unknown[]) => AfterCall | undefined;

/** A layer's or a model's input: a tensor, a list of them, or a record of them. */
function valuesIn(input: unknown): unknown[] {
  if (typeof input !== 'object' || input === null || isTensor(input)) return [input];
  return Array.isArray(input) || Object.getPrototypeOf(input) === rootPrototypeOf(input) ? Object.values(input) : [];
}

/** Finds layers, their weights, and a model's passes. */
export class LayerHooks {
  readonly #tracker: Tracker;
  readonly #hooked = new WeakSet<object>();
  readonly #places = new WeakMap<Layer, LayerPlace>();
  readonly #namedModels = new WeakSet<Layer>();
  /** Those that a step may run, and those that it does not. */
  readonly #stepHooks: Record<string, Hook>;
  readonly #hooks: Record<string, Hook>;
  #running: Layer | null = null;
  #isInSymbolicApply = false;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    const { feed, repeats } = tracker;
    const passBegan = feed.defineCall((model: Layer) => {
      if (!this.#namedModels.has(model)) this.#nameWeights(model);
      return tracker.steps.beginInference(true);
    });
    const predict: Hook = (model) => feed.enter(passBegan, model);
    const applied = feed.defineCall((layer: Layer, hasData: boolean) => this.#apply(layer, hasData));
    const trainingPrepared = feed.defineCall((model: Layer) => () => this.#prepareTraining(model));
    const noteCaller: Hook = () => void tracker.origins.noteCaller();
    const noteTrainer: Hook = () => void tracker.origins.noteTrainer();
    this.#stepHooks = {
      apply: (layer, args) => {
        const hasData = isTensor(Array.isArray(args[0]) ? args[0][0] : args[0]);
        if (!hasData) repeats.interrupt();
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
      if (Object.hasOwn(prototype, method)) this.#tracker.patches.around(prototype, method, hook);
    }
    for (const [method, hook] of Object.entries(this.#stepHooks)) {
      if (Object.hasOwn(prototype, method)) this.#tracker.patches.beside(prototype, method, hook);
    }
    this.#tracker.leaks.watchLayerClass(prototype);
    this.hookClass(Object.getPrototypeOf(prototype));
  }

  #placeOf(layer: Layer, parent: string | null): LayerPlace {
    let place = this.#places.get(layer);
    if (!place) {
      // A subclass is found here, by the hooks on the class that it extends.
      this.hookClass(Object.getPrototypeOf(layer));
      const path = parent === null ? String(layer.name) : `${parent}/${layer.name}`;
      place = { ...newPlace(path), hash: hashText(path), isPlain: null, callsBack: true };
      this.#places.set(layer, place);
    }
    return place;
  }

  #apply(layer: Layer, hasData: boolean): Leave | undefined {
    if (this.#running === layer) return undefined;
    const { labels, steps, origins, recorder, ledger, calls, leaks } = this.#tracker;
    const outer = { place: labels.place, layer: this.#running };
    const isFirstSymbolic = !hasData && !this.#isInSymbolicApply;
    if (isFirstSymbolic) leaks.buildups.noteSymbolicApply(layer);
    this.#isInSymbolicApply ||= isFirstSymbolic;
    const isModel = layer.layers !== undefined;
    // A model that is applied to symbols is becoming part of another, and its name goes before its layers' from now on.
    if (isModel && !hasData) this.#nest(layer, outer.place.layer);
    if (isModel && !this.#namedModels.has(layer)) this.#nameWeights(layer);
    const endPass = hasData ? steps.beginInference(isModel) : undefined;
    const place = isModel ? this.#places.get(layer) : this.#placeOf(layer, outer.place.layer);
    if (place) labels.place = place;
    origins.signatures.enter(place?.hash ?? 0);
    const endStretch = hasData && place && !isModel ? calls.beginStretch(place) : undefined;
    this.#running = layer;
    return (threw) => {
      if (isFirstSymbolic) this.#isInSymbolicApply = false;
      endStretch?.();
      if (hasData && place && !isModel) recorder.anatomy.endLayer(place.layer, ledger.bytes);
      origins.signatures.leave();
      labels.place = outer.place;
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
    const { labels } = this.#tracker;
    // An RNN's cell makes the weights, while the RNN is the layer that is applied.
    const layer = labels.place.layer ?? this.#placeOf(madeBy, null).layer;
    const role = weight.trainable && madeBy.trainable ? 'trainable' : 'frozen';
    labels.set(weight.val, { name: weight.originalName, layer, role });
  }

  #nameWeights(model: Layer): void {
    this.#namedModels.add(model);
    const { labels, births } = this.#tracker;
    const visit = (layer: Layer, parent: string | null, isTrained: boolean): void => {
      // A Sequential takes in its first layer without applying it.
      if (layer.layers && layer !== model && !this.#places.has(layer)) this.#nest(layer, parent);
      const path = layer.layers ? (this.#places.get(layer)?.layer ?? parent) : this.#placeOf(layer, parent).layer;
      for (const inner of layer.layers ?? []) visit(inner, path, isTrained && layer.trainable);
      if (layer.layers) return;
      const trained = new Set(isTrained ? layer.trainableWeights : []);
      for (const weight of layer.weights) {
        const known = births.entryOf(weight.val)?.tag.layer;
        const within = known?.startsWith(`${path}/`) ? known : path;
        const role = trained.has(weight) && weight.trainable ? 'trainable' : 'frozen';
        labels.set(weight.val, { category: 'parameter', name: weight.originalName, layer: within, role });
      }
    };
    visit(model, null, true);
  }

  #prepareTraining(model: Layer): void {
    const { optimizer_: optimizer } = model;
    if (!optimizer) return;
    this.#nameWeights(model);
    this.#tracker.optimizers.hookClass(Object.getPrototypeOf(optimizer));
    this.#tracker.optimizers.nameState(optimizer);
  }

  #noteInputs(inputs: unknown[]): void {
    const { births, labels } = this.#tracker;
    for (const value of inputs.flatMap(valuesIn)) {
      const entry = isTensor(value) ? births.entryOf(value) : null;
      if (entry) labels.noteInput(entry);
    }
  }
}
