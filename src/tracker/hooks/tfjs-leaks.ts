// Watches for the moments at which TF.js itself lets go of tensors without disposing them.
import type { Trait } from '../../core/leaks/evidence.js';
import { isTensor, type Layer, type LayerWeight, type Tensor } from '../../tfjs/types.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { Tracker } from '../tracker.js';

interface LayerInternals extends Layer {
  _refCount: number | null;
  isOptimizerOwned?: boolean;
  inboundNodes?: unknown[];
}

function stateOf(optimizer: object): Tensor[] {
  return Object.values(optimizer)
    .flat()
    .map((value: { variable?: unknown } | null | undefined) => value?.variable ?? value)
    .filter(isTensor);
}

function blame(tracker: Tracker, tensors: Tensor[], trait: Trait, cause: KnownStack | null): void {
  for (const tensor of tensors) {
    const entry = tracker.births.entryOf(tensor);
    if (entry) tracker.leaks.mark(entry, trait, cause);
  }
}

export function watchLayerClass(prototype: object, tracker: Tracker): void {
  const { patches, origins, leaks } = tracker;
  const around: typeof patches.around = (target, name, before) => {
    if (Object.hasOwn(target, name)) patches.around(target, name, before);
  };
  around<Layer>(prototype, 'addWeight', (layer) => (weight) => {
    if (weight) leaks.noteOwner((weight as LayerWeight).val, layer);
  });
  around<LayerInternals>(prototype, 'compile', ({ optimizer_: earlier, isOptimizerOwned }, [settings]) => {
    const isKept = (settings as { optimizer?: unknown } | undefined)?.optimizer === earlier;
    if (earlier && isOptimizerOwned && !isKept) blame(tracker, stateOf(earlier), 'recompiled', origins.read().stack);
    return undefined;
  });
  around<LayerInternals>(prototype, 'dispose', (model) => (_result, threw) => {
    if (threw || !model.layers || model._refCount !== 0) return;
    for (const layer of model.layers as LayerInternals[]) {
      if (!layer._refCount || (layer.inboundNodes?.length ?? 0) < 2) continue;
      const weights = layer.weights.map(({ val }) => val);
      blame(tracker, weights, 'shared-layer', null);
    }
  });
}
