import { trapReads } from '../../tfjs/field-traps.js';
import type { AfterCall } from '../../tfjs/patches.js';
import type { GraphExecutor } from '../../tfjs/types.js';
import { newPlace, type Place } from '../activity/state.js';
import type { Leave } from '../activity/steps.js';
import type { EventType } from '../repeats/handlers.js';
import type { HookParts } from './parts.js';

/** Finds a GraphModel's weights, nodes and passes. */
export class GraphHooks {
  readonly #parts: HookParts;
  readonly #hooked = new WeakSet<object>();
  readonly #nodesBegan: EventType<[boolean, undefined]>;
  readonly #nodeBegan: EventType<[Place]>;
  /** What takes the traps off each graph's nodes. It is held by the graph, so that a dropped model can be collected. */
  readonly #trapRemovers = new WeakMap<object, (() => void)[]>();
  #trappedGraphs: WeakRef<object>[] = [];
  #executing = 0;

  constructor(parts: HookParts) {
    this.#parts = parts;
    this.#nodesBegan = parts.handlers.defineCall((isWholeModel) => this.#beginNodes(isWholeModel));
    this.#nodeBegan = parts.handlers.define((place: Place) => {
      if (this.#executing > 0) parts.state.place = place;
    });
    parts.patches.onUndo(() => {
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
    for (const method of ['execute', 'executeAsync']) this.#parts.patches.wrap(prototype, method, prepare);
    this.#parts.patches.wrapSynced<object>(prototype, 'loadSync', (model) => () => prepare(model));
    this.#parts.patches.wrapSynced<object>(prototype, 'loadWithWeightMap', (model) => () => prepare(model));
    this.#parts.patches.wrapSynced(prototype, 'load', () => void this.#parts.origins.noteCaller());
  }

  hookExecutorClass(prototype: object): void {
    if (!this.#isNew(prototype)) return;
    const { patches, steps } = this.#parts;
    patches.wrap<GraphExecutor>(prototype, 'execute', (executor) => this.#runNodes(executor, true));
    patches.wrap<GraphExecutor>(prototype, 'processStack', (executor) => this.#runNodes(executor, false));
    type ExecuteAsync = (this: GraphExecutor, ...args: unknown[]) => Promise<unknown>;
    patches.replace(prototype as { executeAsync: ExecuteAsync }, 'executeAsync', (execute) => {
      return function (...args) {
        const end = patches.runSynced(() => steps.beginPrediction());
        const outputs = execute.apply(this, args);
        if (!end) return outputs;
        return outputs.then((result) => {
          patches.runSynced(() => end(false));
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
    return this.#parts.feed.enter(this.#nodesBegan, isWholeModel);
  }

  #beginNodes(isWholeModel: boolean): Leave {
    const { state, steps } = this.#parts;
    const outer = state.place;
    const endPass = steps.beginInference(isWholeModel);
    this.#executing++;
    return (threw) => {
      this.#executing--;
      state.place = outer;
      endPass?.(threw);
    };
  }

  #prepare(executor: GraphExecutor): void {
    if (!this.#isNew(executor)) return;
    this.#parts.fastPath.catchUp();
    this.hookExecutorClass(Object.getPrototypeOf(executor));
    this.#watchNodes(executor);
    if (executor.parent) return;
    for (const [name, tensors] of Object.entries(executor.weightMap)) {
      for (const tensor of tensors) {
        if (tensor) this.#parts.lifetimes.label(tensor, { category: 'parameter', role: 'frozen', name, layer: name });
      }
    }
  }

  /** No method runs for each node, but the executor reads a node's category just before it runs it. */
  #watchNodes({ graph }: GraphExecutor): void {
    const { feed } = this.#parts;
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
