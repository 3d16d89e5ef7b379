import type { Stretch } from './calls.js';
import { hashText } from './signatures.js';
import type { Engine, Tensor } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

/** A custom gradient's tensors go to the line of the gradient call too. */
const BACKWARD: Stretch = { hash: hashText('backward'), isPlain: true };

/** Finds the forward and backward passes, each weight's gradient, and the layer that each backward op is for. */
export function hookGradients(engine: Engine, tracker: Tracker): void {
  const { patches, steps, labels, calls } = tracker;
  let pass: { beginBackward(): void } | null = null;

  patches.around(engine, 'gradients', (_engine, args) => {
    const outer = { pass, place: labels.place };
    const current = steps.beginGradients();
    let endStretch: (() => void) | undefined;
    pass = {
      beginBackward() {
        current.beginBackward();
        endStretch = calls.beginStretch(BACKWARD);
      },
    };
    return (result, threw) => {
      endStretch?.();
      pass = outer.pass;
      labels.place = outer.place;
      const grads = (result as ReturnType<Engine['gradients']> | undefined)?.grads;
      (args[1] as Tensor[]).forEach((weight, at) => {
        const gradient = grads?.[at];
        if (gradient) labels.noteGradient(gradient, weight);
      });
      current.end(result, threw);
    };
  });
  // The tape stops once the forward pass has freed its temporaries.
  patches.around(engine, 'endTape', () => () => pass?.beginBackward());

  patches.replace(engine, 'addTapeNode', (add) => (...args) => {
    add.apply(engine, args);
    const node = engine.state.activeTape?.at(-1);
    const gradient = node?.gradient;
    if (!node || !gradient) return;
    const { place } = labels;
    node.gradient = (dys) => {
      labels.place = place;
      return gradient(dys);
    };
  });
}
