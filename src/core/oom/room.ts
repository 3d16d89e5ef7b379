// Works out, from the reading at a failure, which limit the request met and how much was left under it.
import { gaugeOf, type Reading } from '../reading.js';
import type { FailureRecord } from '../records.js';
import { MIB } from '../units.js';
import type { Room } from './post-mortem.js';

/** Where NVML cannot tell processes apart, up to this much of the card may be our own CUDA context. */
const LARGEST_CONTEXT_BYTES = 2048 * MIB;
/** V8 11, in Node 20, makes no typed array of more elements. */
const LONGEST_ARRAY_BYTES = 4 * 2 ** 32;
const NOTHING_KNOWN = {
  inUseBytes: null,
  limitBytes: null,
  freeBytes: null,
  largestFreeBytes: null,
  othersBytes: null,
};

type Gauge = (name: string) => number | null;

function addressRoom({ addressLimit, addressUsed }: Reading): Room | null {
  if (addressLimit === undefined || addressUsed === undefined) return null;
  const freeBytes = Math.max(0, addressLimit - addressUsed);
  return { ...NOTHING_KNOWN, limitKind: 'address', inUseBytes: addressUsed, limitBytes: addressLimit, freeBytes };
}

export function machineRoom({ rss, machineTotal, machineFree }: Reading): Room {
  const isKnown = rss !== undefined && machineTotal !== undefined && machineFree !== undefined;
  return {
    limitKind: 'machine',
    inUseBytes: rss ?? null,
    limitBytes: machineTotal ?? null,
    freeBytes: machineFree ?? null,
    largestFreeBytes: null,
    othersBytes: isKnown ? Math.max(0, machineTotal - machineFree - rss) : null,
  };
}

function othersOnCard(gauge: Gauge): number | null {
  const [total, free, pool] = [gauge('cardTotal'), gauge('cardFree'), gauge('pool')];
  const atLeast = total === null || free === null || pool === null ? 0 : total - free - pool - LARGEST_CONTEXT_BYTES;
  return gauge('cardOthers') ?? (atLeast > 0 ? atLeast : null);
}

function poolRoom(gauge: Gauge): Room {
  const [inUseBytes, limitBytes, pool] = [gauge('allocated'), gauge('limit'), gauge('pool')];
  const room: Room = { ...NOTHING_KNOWN, limitKind: 'pool', inUseBytes, limitBytes, othersBytes: othersOnCard(gauge) };
  if (inUseBytes === null || limitBytes === null || pool === null) return { ...room, freeBytes: gauge('cardFree') };
  // A pool that grows can take one more block, if the card still has it.
  const growth = Math.max(0, Math.min(limitBytes - pool, gauge('cardFree') ?? Infinity));
  const largestFreeBytes = Math.max(gauge('largestFree') ?? 0, growth);
  return { ...room, freeBytes: pool - inUseBytes + growth, largestFreeBytes };
}

/** The reading came after the kernel had freed its own blocks, so it says nothing of the pieces that were free. */
function withScratch(room: Room, scratchBytes: number): Room {
  const { inUseBytes, freeBytes } = room;
  if (scratchBytes === 0 || inUseBytes === null || freeBytes === null) return room;
  const rest = Math.max(0, freeBytes - scratchBytes);
  return { ...room, inUseBytes: inUseBytes + scratchBytes, freeBytes: rest, largestFreeBytes: null };
}

/** `tensorBytes` stands for what is in use in a wasm heap, whose size says only what it once held. */
export function roomAt(failure: FailureRecord, reading: Reading, tensorBytes: number): Room {
  const { source, device, requestedBytes } = failure;
  const gauge: Gauge = (name) => (device === null ? null : gaugeOf(reading, device, name));
  const address = addressRoom(reading);
  const breaksAddressLimit = address !== null && (requestedBytes ?? Infinity) > (address.freeBytes ?? 0);

  if (source.startsWith('gpu-')) {
    return {
      ...NOTHING_KNOWN,
      limitKind: 'gpu',
      inUseBytes: gauge('allocated'),
      limitBytes: failure.limitBytes ?? null,
    };
  }
  if (source === 'wasm') {
    const limitBytes = gauge('limit');
    const freeBytes = limitBytes === null ? null : Math.max(0, limitBytes - tensorBytes);
    return { ...NOTHING_KNOWN, limitKind: 'wasm', inUseBytes: tensorBytes, limitBytes, freeBytes };
  }
  if (source !== 'array' && (gauge('peak') !== null || device?.startsWith('gpu'))) {
    const room = withScratch(poolRoom(gauge), failure.scratchBytes ?? 0);
    // The pool was still under its limit, so it was the system that refused the memory.
    const couldGrow = requestedBytes !== null && requestedBytes <= (room.largestFreeBytes ?? 0);
    return couldGrow && breaksAddressLimit && !device?.startsWith('gpu') ? address : room;
  }
  const machine = machineRoom(reading);
  if (requestedBytes !== null && requestedBytes > (machine.limitBytes ?? Infinity)) return machine;
  if (breaksAddressLimit) return address;
  if (source !== 'array' || (requestedBytes ?? 0) <= LONGEST_ARRAY_BYTES) return machine;
  return { ...NOTHING_KNOWN, limitKind: 'array', inUseBytes: machine.inUseBytes, limitBytes: LONGEST_ARRAY_BYTES };
}
