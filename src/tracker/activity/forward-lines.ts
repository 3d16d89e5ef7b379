// The backward pass runs inside `fit` or `minimize`, and so do TF.js's own layers. Their tensors are also found under
// the line that asked for the work: the forward op's, or the one that put the layer in its model.
import type { Site, Stack } from '../../core/source-lines.js';
import { changedTag, type Tag } from '../ledger/tags.js';
import { siteOf } from '../stacks/line-site.js';
import type { KnownStack } from '../stacks/stack-table.js';
import type { Place } from './state.js';

/** Whether the user's innermost line is in a layer of their own, which TF.js's `apply` has called. */
function isInOwnLayer(frames: Stack): boolean {
  const outer = frames.slice(frames.findIndex(({ owner }) => owner === 'user') + 1);
  return outer.some(({ owner, functionName }) => owner === 'tfjs' && /(?:^|\.)apply$/.test(functionName));
}

/** Null where that is the tensor's own line. */
export function forwardLineOf({ forwardLine, category }: Tag, { frames, line }: KnownStack): Site | null {
  if (!forwardLine || (forwardLine.line === line?.line && forwardLine.file === line.file)) return null;
  return category === 'activation' && isInOwnLayer(frames) ? null : forwardLine;
}

/** The place in which the gradient of an op runs, by the place and the stack of that op. */
export function gradientPlaceOf(place: Place, stack: KnownStack): Place {
  place.ofGradients ??= new Map();
  let found = place.ofGradients.get(stack);
  if (!found) {
    const { layer, tags } = place;
    const isLayers = tags.backward.forwardLine !== null && !isInOwnLayer(stack.frames);
    const forwardLine = siteOf(stack);
    found = isLayers
      ? place
      : { layer, tags: { ...tags, backward: changedTag(tags.backward, { forwardLine }) }, ofGradients: null };
    place.ofGradients.set(stack, found);
  }
  return found;
}
