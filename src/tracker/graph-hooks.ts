import { newPlace, type Place } from './labels.js';
import type { AfterCall } from './patches.js';
import type { GraphExecutor } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

/** Finds a GraphModel's weights, nodes and passes. */
export class GraphHooks {
  readonly #tracker: Tracker;
  readonly #hooked = new WeakSet<object>();
  #executing = 0;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  hookModelClass(prototype: object): void {
    if (!this.#isNew(prototype)) return;
    const prepare = ({ executor }: { executor?: GraphExecutor }): undefined => {
      if (executor) this.#prepare(executor);
    };
    for (const method of ['execute', 'executeAsync']) this.#tracker.patches.around(prototype, method, prepare);
    this.#tracker.patches.around<object>(prototype, 'loadSync', (model) => () => prepare(model));
    this.#tracker.patches.around<object>(prototype, 'loadWithWeightMap', (model) => () => prepare(model));
    this.#tracker.patches.around(prototype, 'load', () => void this.#tracker.origins.noteCaller());
  }

  hookExecutorClass(prototype: object): void {
    if (!this.#isNew(prototype)) return;
    const { patches, steps } = this.#tracker;
    patches.around<GraphExecutor>(prototype, 'execute', (executor) => this.#runNodes(executor, true));
    patches.around<GraphExecutor>(prototype, 'processStack', (executor) => this.#runNodes(executor, false));
    type ExecuteAsync = (this: GraphExecutor, ...args: unknown[]) => Promise<unknown>;
    patches.replace(prototype as { executeAsync: ExecuteAsync }, 'executeAsync', (execute) => {
      return function (...args) {
        const end = patches.guard(() => steps.beginPrediction());
        const outputs = execute.apply(this, args);
        if (!end) return outputs;
        return outputs.then((result) => {
          patches.guard(() => end(result, false));
          return result;
        });
      };
    });
  }

  #isNew(target: object): boolean {
    if (this.#hooked.has(target)) return false;
    this.#hooked.add(target);
    return true;
  }

  #runNodes(executor: GraphExecutor, isWholeModel: boolean): AfterCall {
    const { labels, steps } = this.#tracker;
    this.#prepare(executor);
    const outer = labels.place;
    const endPass = steps.beginInference(isWholeModel);
    this.#executing++;
    return (result, threw) => {
      this.#executing--;
      labels.place = outer;
      endPass?.(result, threw);
    };
  }

  #prepare(executor: GraphExecutor): void {
    if (!this.#isNew(executor)) return;
    this.hookExecutorClass(Object.getPrototypeOf(executor));
    for (const node of Object.values(executor.graph.nodes)) this.#watchNode(node);
    if (executor.parent) return;
    for (const [name, tensors] of Object.entries(executor.weightMap)) {
      for (const tensor of tensors) {
        if (tensor) this.#tracker.labels.set(tensor, { category: 'parameter', role: 'frozen', name, layer: name });
      }
    }
  }

  /** No method runs for each node, but the executor reads a node's category just before it runs it. */
  #watchNode(node: { name: string; category: string }): void {
    const { labels } = this.#tracker;
    const { name, category } = node;
    let place: Place | undefined;
    Object.defineProperty(node, 'category', {
      configurable: true,
      enumerable: true,
      get: () => {
        place ??= newPlace(name);
        if (this.#executing > 0) labels.place = place;
        return category;
      },
    });
  }
}
