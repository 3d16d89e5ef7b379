// Watches for the moments at which TF.js itself lets go of tensors without disposing them.
import type { Trait } from '../../core/leaks/evidence.js';
import { isTensor, type Layer, type LayerWeight, type Tensor } from '../../tfjs/types.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { HookParts } from './parts.js';

interface LayerInternals extends Layer {
  isOptimizerOwned?: boolean;
  inboundNodes?: unknown[];
}

function stateOf(optimizer: object): Tensor[] {
  return Object.values(optimizer)
    .flat()
    .map((value: { variable?: unknown } | null | undefined) => (isTensor(value) ? value : value?.variable))
    .filter(isTensor);
}

function blame(parts: HookParts, tensors: Tensor[], trait: Trait, cause: KnownStack | null): void {
  for (const tensor of tensors) {
    const entry = parts.lifetimes.entryOf(tensor);
    if (entry) parts.leaks.marks.add(entry, trait, cause);
  }
}

export function hookTfjsLeaks(prototype: object, parts: HookParts): void {
  const { patches, origins, leaks, lifetimes } = parts;
  const wrapOwn: typeof patches.wrapSynced = (target, name, before) => {
    if (Object.hasOwn(target, name)) patches.wrapSynced(target, name, before);
  };
  wrapOwn<Layer>(prototype, 'addWeight', (layer) => (weight) => {
    const entry = weight ? lifetimes.entryOf((weight as LayerWeight).val) : null;
    if (entry) leaks.noteOwner(entry, layer);
  });
  wrapOwn<LayerInternals>(prototype, 'compile', ({ optimizer_: earlier, isOptimizerOwned }, [settings]) => {
    const isKept = (settings as { optimizer?: unknown } | undefined)?.optimizer === earlier;
    if (earlier && isOptimizerOwned && !isKept) blame(parts, stateOf(earlier), 'recompiled', origins.read().stack);
    return undefined;
  });
  wrapOwn<LayerInternals>(prototype, 'dispose', (model) => (_result, threw) => {
    if (threw || !model.layers || model._refCount !== 0) return;
    for (const tensor of stateOf(model.optimizer_ ?? {})) {
      const entry = lifetimes.entryOf(tensor);
      if (entry) leaks.marks.abandoned(entry);
    }
    for (const layer of model.layers as LayerInternals[]) {
      if (!layer._refCount || (layer.inboundNodes?.length ?? 0) < 2) continue;
      const weights = layer.weights.map(({ val }) => val);
      blame(parts, weights, 'shared-layer', null);
    }
  });
}
