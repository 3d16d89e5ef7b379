import { bytesOf, type TensorRow } from '../snapshot.js';

/** Slots last from step to step, and go by the weights. Temporaries last for one update, and the saver frees them. */
export function optimizerParts(rows: readonly TensorRow[]): { slots: number; temporaries: number } {
  const own = rows.filter(({ category }) => category === 'optimizer');
  const temporaries = bytesOf(own.filter(({ role }) => role === 'temporary'));
  return { slots: bytesOf(own) - temporaries, temporaries };
}
