import type { Saving } from '../../core/savings/evidence.js';
import { bytesOf } from '../../core/snapshot.js';
import type { Site } from '../../core/source-lines.js';
import type { TensorBuffer } from '../ledger/entries.js';
import type { BufferUse } from './buffer-use.js';
import { pileUpsAtFailure } from './pile-ups.js';

export interface LiveBuffer {
  buffer: TensorBuffer;
  use: BufferUse;
}

/** Times count ops. `backwardFrom` is when the backward pass began, or Infinity outside one. */
export interface Failure {
  now: number;
  workFrom: number;
  backwardFrom: number;
  isInPass: boolean;
  site: Site | null;
  canUseSaver: boolean;
}

/** The tape has saved it for a node that the backward pass has yet to reach, or the update has yet to apply it. */
function isAwaited({ buffer, use }: LiveBuffer, { backwardFrom }: Failure): boolean {
  for (let sharer = buffer.first; sharer; sharer = sharer.nextSharer) {
    const { role } = sharer.tag;
    if (role === 'weight' || sharer.isOfVariable || (role === 'saved' && use.usedAt < backwardFrom)) return true;
  }
  return false;
}

/** What came next is never seen, so a temporary that has been read is taken to be done with. */
export function savingsAtFailure(live: readonly LiveBuffer[], failure: Failure): Saving[] {
  const { now, workFrom, isInPass, site, canUseSaver } = failure;
  const waiting = live.filter(
    (one) => one.use.bornAt >= workFrom && one.use.wasRead && one.use.usedAt < now && !isAwaited(one, failure),
  );
  // Inside a pass, the tidy that holds the pass's temporaries is TF.js's.
  const inOwnTidy = isInPass ? waiting.filter(({ buffer }) => buffer.category === 'anonymous') : waiting;
  const piles = pileUpsAtFailure(inOwnTidy.map(({ use }) => use));
  if (!canUseSaver) return piles;
  const bytes = bytesOf(waiting.map(({ use }) => use));
  return [
    ...piles,
    { kind: 'save-memory', bytes, peakAfterBytes: null, site, tensors: waiting.length, lastRead: null },
  ];
}
