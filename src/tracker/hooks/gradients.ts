import type { Engine, Tensor } from '../../tfjs/types.js';
import { gradientPlaceOf } from '../activity/forward-lines.js';
import type { Routine } from '../activity/routines.js';
import type { Place } from '../activity/state.js';
import type { Leave } from '../activity/steps.js';
import type { Entry } from '../ledger/entries.js';
import type { Tag } from '../ledger/tags.js';
import { hashText } from '../stacks/signatures.js';
import type { HookParts } from './parts.js';

/** A custom gradient's tensors go to the line of the gradient call too. */
const BACKWARD: Routine = { hash: hashText('backward'), isPlain: true, callsBack: true };

export type NameGradient = (gradient: Tensor, of: Tensor) => void;

/** Gives the function that names a tensor as a weight's gradient. */
export function gradientNamer({ cursor, feed, handlers, lifetimes, labels }: HookParts): NameGradient {
  const found = handlers.define((entry: Entry, weight: Tag) => labels.noteGradient(entry, weight));
  return (gradient, of) => {
    if (cursor.passesTensor(found, gradient.id)) return;
    const weight = (feed.expected ? lifetimes.find(of.id) : lifetimes.entryOf(of))?.tag;
    if (weight && weight.name !== null) feed.about(found, gradient, weight);
  };
}

function hookPasses(
  { engine, patches, feed, handlers, steps, state, ops }: HookParts,
  nameGradient: NameGradient,
): void {
  let pass: { beginBackward(): void } | null = null;
  const began = handlers.defineCall((): Leave => {
    const outer = { pass, place: state.place };
    const current = steps.beginGradients();
    let endRoutine: (() => void) | undefined;
    pass = {
      beginBackward() {
        current.beginBackward();
        endRoutine = ops.beginRoutine(BACKWARD);
      },
    };
    return (threw) => {
      endRoutine?.();
      pass = outer.pass;
      state.place = outer.place;
      current.end(threw);
    };
  });
  patches.wrap(engine, 'gradients', (_engine, args) => {
    const leave = feed.enter(began, null);
    return (result, threw) => {
      const grads = (result as ReturnType<Engine['gradients']> | undefined)?.grads;
      (args[1] as Tensor[]).forEach((weight, at) => {
        const gradient = grads?.[at];
        if (gradient) nameGradient(gradient, weight);
      });
      leave(result, threw);
    };
  });
  // The tape stops once the forward pass has freed its temporaries.
  const tapeEnded = handlers.define(() => pass?.beginBackward());
  const afterTape = (): void => void feed.send(tapeEnded, null);
  patches.wrap(engine, 'endTape', () => afterTape);
}

function hookTapeNodes({ engine, patches, cursor, feed, handlers, state, ops }: HookParts): void {
  /** By position on the tape. */
  const places: Place[] = [];
  const added = handlers.define((at: number) => {
    // A custom gradient's node is added after its ops have ended.
    places[at] = state.op === null ? state.place : gradientPlaceOf(state.place, ops.origin().stack);
  });
  const reached = handlers.define((at: number) => {
    state.place = places[at] ?? state.nowhere;
  });
  patches.replace(engine, 'addTapeNode', (add) => (...args) => {
    add.apply(engine, args);
    const tape = engine.state.activeTape;
    const at = (tape?.length ?? 0) - 1;
    const node = tape?.[at];
    const gradient = node?.gradient;
    if (!gradient) return;
    if (!cursor.passes(added, at)) feed.send(added, at);
    node.gradient = (dys) => {
      if (!cursor.passes(reached, at)) feed.send(reached, at);
      return gradient(dys);
    };
  });
}

/** Finds the forward and backward passes, each weight's gradient, and the layer that each backward op is for. */
export function hookGradients(parts: HookParts, nameGradient: NameGradient): void {
  hookPasses(parts, nameGradient);
  hookTapeNodes(parts);
}
