// The pool that TensorFlow makes of a card. It follows MinSystemMemory in gpu_device.cc.
import { InputError } from '../input-error.js';
import { formatBytes, MIB } from '../units.js';

/** What the CUDA context and the driver are taken to hold before TensorFlow sizes its pool. */
export const CONTEXT_BYTES = 600 * MIB;
/** TensorFlow leaves this much of the rest to CUDA's libraries, from compute capability 8 on. Older cards lose less. */
const RESERVE_BYTES = 1536 * MIB;
const SMALL_CARD = { belowBytes: 2048 * MIB, reserveBytes: 225 * MIB };

export function poolOfCard(cardBytes: number): number {
  const freeBytes = cardBytes - CONTEXT_BYTES;
  const poolBytes = freeBytes - (freeBytes < SMALL_CARD.belowBytes ? SMALL_CARD.reserveBytes : RESERVE_BYTES);
  if (poolBytes < MIB) throw new InputError(`a card of ${formatBytes(cardBytes)} has no room for a pool`);
  return poolBytes;
}
