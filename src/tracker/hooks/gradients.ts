import type { Engine, Tensor } from '../../tfjs/types.js';
import type { Place } from '../activity/labels.js';
import type { Stretch } from '../activity/ops.js';
import type { Leave } from '../repeats/feed.js';
import { hashText } from '../stacks/signatures.js';
import type { Tracker } from '../tracker.js';

/** A custom gradient's tensors go to the line of the gradient call too. */
const BACKWARD: Stretch = { hash: hashText('backward'), isPlain: true, callsBack: true };

function hookPasses(engine: Engine, tracker: Tracker): void {
  const { patches, feed, steps, labels, calls, ledger, leaks } = tracker;
  let pass: { beginBackward(): void } | null = null;
  const began = feed.defineCall((): Leave => {
    const outer = { pass, place: labels.place };
    const current = steps.beginGradients();
    const { clock } = ledger;
    let endStretch: (() => void) | undefined;
    pass = {
      beginBackward() {
        current.beginBackward();
        endStretch = calls.beginStretch(BACKWARD);
      },
    };
    return (threw) => {
      endStretch?.();
      pass = outer.pass;
      labels.place = outer.place;
      current.end(threw);
      if (threw) leaks.noteStranded(clock);
    };
  });
  patches.beside(engine, 'gradients', (_engine, args) => {
    const leave = feed.enter(began, null);
    return (result, threw) => {
      const grads = (result as ReturnType<Engine['gradients']> | undefined)?.grads;
      (args[1] as Tensor[]).forEach((weight, at) => {
        const gradient = grads?.[at];
        if (gradient) labels.noteGradient(gradient, weight);
      });
      leave(result, threw);
    };
  });
  // The tape stops once the forward pass has freed its temporaries.
  const tapeEnded = feed.define(() => pass?.beginBackward());
  const afterTape = (): void => void feed.send(tapeEnded, null);
  patches.beside(engine, 'endTape', () => afterTape);
}

function hookTapeNodes(engine: Engine, tracker: Tracker): void {
  const { patches, cursor, feed, labels } = tracker;
  /** By position on the tape. */
  const places: Place[] = [];
  const added = feed.define((at: number) => {
    places[at] = labels.place;
  });
  const reached = feed.define((at: number) => {
    labels.place = places[at] ?? labels.nowhere;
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
export function hookGradients(engine: Engine, tracker: Tracker): void {
  hookPasses(engine, tracker);
  hookTapeNodes(engine, tracker);
}
