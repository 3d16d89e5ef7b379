// TF.js's exports cannot be patched and its engine knows no layer, so its classes are found in two other ways.
import { rootPrototypeOf, trapNewField } from '../../tfjs/field-traps.js';
import type { GraphHooks } from './graphs.js';
import type { LayerHooks } from './layers.js';
import type { OptimizerHooks } from './optimizers.js';
import type { HookParts } from './parts.js';

interface ClassHooks {
  layers: LayerHooks;
  optimizers: OptimizerHooks;
  graphs: GraphHooks;
}

type Exports = Record<string, { prototype?: object } | undefined>;

/** The classes of one of TF.js's packages. */
interface Family {
  /** Exported classes. Each copy of the package has its own of the first. */
  names: string[];
  hookExported(prototype: object): void;
  /** Fields that only their instances are given, and a method that those have. */
  fields: string[];
  method: string;
  hookInstance(prototype: object): void;
  /** A flag that each copy of the package registers as it loads. */
  flag: string;
  copiesLoaded: number;
  copiesListed: WeakSet<object>;
  listedCount: number;
  removeTraps: (() => void)[];
}

const OPTIMIZERS = ['SGD', 'Momentum', 'Adagrad', 'Adadelta', 'Adam', 'Adamax', 'RMSProp'];
const LAYERS_FLAG = 'TOPOLOGICAL_SORT_CACHE_MAX_ENTRIES';

/**
 * Finds classes among the loaded packages where the platform can list them. A copy of TF.js in a bundle is in no such
 * list, so its classes are found by traps on `Object.prototype`. A program can notice those, and so they are on only
 * while some copy is not accounted for.
 */
export class ClassDiscovery {
  readonly #parts: HookParts;
  readonly #families: Family[];

  constructor(parts: HookParts, { layers, optimizers, graphs }: ClassHooks) {
    this.#parts = parts;
    const hookOptimizer = (prototype: object): void => optimizers.hookClass(prototype);
    const hookLayer = (prototype: object): void => layers.hookClass(prototype);
    this.#families = [
      {
        names: OPTIMIZERS.map((name) => `${name}Optimizer`),
        hookExported: hookOptimizer,
        fields: ['accumulatedFirstMoment', 'accumulatedGrads', 'accumulatedMeanSquares', 'iterations_'],
        method: 'applyGradients',
        hookInstance: hookOptimizer,
        // The layers package registers the core's flags again, so those cannot count the core's copies.
        flag: LAYERS_FLAG,
      },
      {
        names: ['Sequential', 'RNN'],
        hookExported: hookLayer,
        fields: ['_callHook'],
        method: 'apply',
        hookInstance: hookLayer,
        flag: LAYERS_FLAG,
      },
      {
        names: ['GraphModel'],
        hookExported: (prototype: object) => graphs.hookModelClass(prototype),
        fields: ['_functionExecutorMap'],
        method: 'processStack',
        hookInstance: (prototype: object) => graphs.hookExecutorClass(prototype),
        flag: 'KEEP_INTERMEDIATE_TENSORS',
      },
    ].map((family) => ({ ...family, copiesLoaded: 0, copiesListed: new WeakSet(), listedCount: 0, removeTraps: [] }));
  }

  start(): void {
    const { patches, engine } = this.#parts;
    patches.onUndo(() => {
      for (const family of this.#families) this.#removeTraps(family);
    });
    patches.wrap(engine.ENV, 'registerFlag', (_environment, [flag]) => {
      for (const family of this.#families.filter((family) => family.flag === flag)) {
        family.copiesLoaded++;
        this.#updateTraps(family);
      }
      return undefined;
    });
    this.searchPackages();
  }

  /** This also finds the classes of objects that were made before tracking began. */
  searchPackages(): void {
    const packages = this.#parts.host.loadedPackages() as Exports[];
    for (const family of this.#families) {
      for (const exports of packages) {
        // Own keys only: Node warns of a missing one on a package that is still loading.
        const prototypes = family.names.flatMap(
          (name) => (Object.hasOwn(exports, name) && exports[name]?.prototype) || [],
        );
        const [first] = prototypes;
        if (!first || family.copiesListed.has(first)) continue;
        family.copiesListed.add(first);
        family.listedCount++;
        for (const prototype of prototypes) family.hookExported(prototype);
      }
      this.#updateTraps(family);
    }
  }

  #updateTraps(family: Family): void {
    const { patches, engine } = this.#parts;
    if (family.listedCount >= Math.max(1, family.copiesLoaded)) {
      this.#removeTraps(family);
    } else if (family.removeTraps.length === 0) {
      const seen = new WeakSet<object>();
      const found = (instance: object): void => {
        const prototype = Object.getPrototypeOf(instance);
        if (!(family.method in instance) || seen.has(prototype)) return;
        seen.add(prototype);
        family.hookInstance(prototype);
        this.searchPackages();
      };
      const root = rootPrototypeOf(engine);
      family.removeTraps = family.fields.map((field) =>
        trapNewField(root, field, (instance) => patches.runSynced(() => found(instance))),
      );
    }
  }

  #removeTraps(family: Family): void {
    for (const remove of family.removeTraps.splice(0)) remove();
  }
}
