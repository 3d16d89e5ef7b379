import { trapReads } from '../../tfjs/field-traps.js';
import type { AfterCall } from '../../tfjs/patches.js';
import type { GraphExecutor } from '../../tfjs/types.js';
import { newPlace, type Place } from '../activity/labels.js';
import type { Kind, Leave } from '../repeats/feed.js';
import type { Tracker } from '../tracker.js';

/** Finds a GraphModel's weights, nodes and passes. */
export class GraphHooks {
  readonly #tracker: Tracker;
  readonly #hooked = new WeakSet<object>();
  readonly #nodesBegan: Kind<[boolean, undefined]>;
  readonly #nodeBegan: Kind<[Place]>;
  /** What takes the traps off each graph's nodes. It is held by the graph, so that a dropped model can be collected. */
  readonly #trapRemovers = new WeakMap<object, (() => void)[]>();
  #trappedGraphs: WeakRef<object>[] = [];
  #executing = 0;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
    this.#nodesBegan = tracker.feed.defineCall((isWholeModel) => this.#beginNodes(isWholeModel));
    this.#nodeBegan = tracker.feed.define((place: Place) => {
      if (this.#executing > 0) tracker.labels.place = place;
    });
    tracker.patches.onUndo(() => {
      for (const graph of this.#trappedGraphs.flatMap((held) => held.deref() ?? [])) {
        for (const remove of this.#trapRemovers.get(graph) ?? []) remove();
      }
    });
  }

  hookModelClass(prototype: object): void {
    if (!this.#isNew(prototype)) return;
    const prepare = ({ executor }: { executor?: GraphExecutor }): undefined => {
      if (executor) this.#prepare(executor);
    };
    for (const method of ['execute', 'executeAsync']) this.#tracker.patches.beside(prototype, method, prepare);
    this.#tracker.patches.around<object>(prototype, 'loadSync', (model) => () => prepare(model));
    this.#tracker.patches.around<object>(prototype, 'loadWithWeightMap', (model) => () => prepare(model));
    this.#tracker.patches.around(prototype, 'load', () => void this.#tracker.origins.noteCaller());
  }

  hookExecutorClass(prototype: object): void {
    if (!this.#isNew(prototype)) return;
    const { patches, steps } = this.#tracker;
    patches.beside<GraphExecutor>(prototype, 'execute', (executor) => this.#runNodes(executor, true));
    patches.beside<GraphExecutor>(prototype, 'processStack', (executor) => this.#runNodes(executor, false));
    type ExecuteAsync = (this: GraphExecutor, ...args: unknown[]) => Promise<unknown>;
    patches.replace(prototype as { executeAsync: ExecuteAsync }, 'executeAsync', (execute) => {
      return function (...args) {
        const end = patches.guard(() => steps.beginPrediction());
        const outputs = execute.apply(this, args);
        if (!end) return outputs;
        return outputs.then((result) => {
          patches.guard(() => end(false));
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
    this.#prepare(executor);
    return this.#tracker.feed.enter(this.#nodesBegan, isWholeModel);
  }

  #beginNodes(isWholeModel: boolean): Leave {
    const { labels, steps } = this.#tracker;
    const outer = labels.place;
    const endPass = steps.beginInference(isWholeModel);
    this.#executing++;
    return (threw) => {
      this.#executing--;
      labels.place = outer;
      endPass?.(threw);
    };
  }

  #prepare(executor: GraphExecutor): void {
    if (!this.#isNew(executor)) return;
    this.#tracker.repeats.interrupt();
    this.hookExecutorClass(Object.getPrototypeOf(executor));
    this.#watchNodes(executor);
    if (executor.parent) return;
    for (const [name, tensors] of Object.entries(executor.weightMap)) {
      for (const tensor of tensors) {
        if (tensor) this.#tracker.labels.set(tensor, { category: 'parameter', role: 'frozen', name, layer: name });
      }
    }
  }

  /** No method runs for each node, but the executor reads a node's category just before it runs it. */
  #watchNodes({ graph }: GraphExecutor): void {
    const { feed } = this.#tracker;
    const removers = Object.values(graph.nodes).map((node) => {
      let place: Place | undefined;
      return trapReads(node, 'category', () => {
        place ??= newPlace(node.name);
        feed.send(this.#nodeBegan, place);
      });
    });
    this.#trapRemovers.set(graph, [...(this.#trapRemovers.get(graph) ?? []), ...removers]);
    this.#trappedGraphs = [...this.#trappedGraphs.filter((held) => held.deref()), new WeakRef(graph)];
  }
}
