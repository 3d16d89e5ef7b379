// NVIDIA's management library. Only calls whose layouts are the same in every driver are made.
import { attempt } from './attempt.js';
import type { Koffi } from './koffi.js';

export interface CardUse {
  totalBytes: number | null;
  freeBytes: number | null;
  /** Null where the driver does not say, or lists this process under another pid, as it may in a container. */
  ownBytes: number | null;
  othersBytes: number | null;
}

export interface Card {
  uuid: string | null;
  name: string | null;
  /** The major and minor compute capability. */
  capability(): [number, number] | null;
  use(): CardUse;
}

export interface Nvml {
  /** In NVML's order, which is by PCI id. Null for a card that this process may not open. */
  cards: (Card | null)[];
  /** Takes a whole UUID, of a card or of a MIG instance. */
  cardOf(uuid: string): Card | null;
}

const SUCCESS = 0;
const INSUFFICIENT_SIZE = 7;
const UNAVAILABLE = 2n ** 64n - 1n;
/** `nvmlProcessInfo_v2_t` is three words: the pid in the low half of the first, and its bytes in the second. */
const PROCESS_WORDS = 3;
const TEXT_BYTES = 96;

type Call = (...args: unknown[]) => number;

function bytesOf(word: bigint | undefined): number | null {
  return word === undefined || word === UNAVAILABLE ? null : Number(word);
}

/** The bytes of each process by its pid, or null where they cannot be listed. */
function listProcesses(list: Call | null, handle: unknown): [number, number | null][] | null {
  // Processes can start between the call that counts them and the one that lists them.
  for (let room = 32, tries = 3; list && tries > 0; tries--) {
    const count = Uint32Array.of(room);
    const words = new BigUint64Array(room * PROCESS_WORDS);
    const status = list(handle, count, words);
    if (status === SUCCESS) {
      return Array.from({ length: Math.min(room, count[0] ?? 0) }, (_, at) => [
        Number(BigInt.asUintN(32, words[at * PROCESS_WORDS] ?? 0n)),
        bytesOf(words[at * PROCESS_WORDS + 1]),
      ]);
    }
    if (status !== INSUFFICIENT_SIZE) break;
    room = 2 * Math.max(room, count[0] ?? 0);
  }
  return null;
}

function sharesOf(processes: Map<number, number | null>): Pick<CardUse, 'ownBytes' | 'othersBytes'> {
  const others = [...processes].filter(([pid]) => pid !== process.pid).map(([, bytes]) => bytes);
  const areKnown = processes.has(process.pid) && !others.includes(null);
  return {
    ownBytes: processes.get(process.pid) ?? null,
    othersBytes: areKnown ? others.reduce<number>((sum, bytes) => sum + (bytes ?? 0), 0) : null,
  };
}

function open(koffi: Koffi): Nvml | null {
  const library = koffi.load(process.platform === 'win32' ? 'nvml.dll' : 'libnvidia-ml.so.1');
  const call = (name: string, ...parameters: string[]): Call => library.func(name, 'int', parameters);
  const listCall = (workload: string): Call | null =>
    attempt(() => call(`nvmlDeviceGet${workload}RunningProcesses_v2`, 'void *', 'void *', 'void *'));
  const memoryInfo = call('nvmlDeviceGetMemoryInfo', 'void *', 'void *');
  const [compute, graphics] = [listCall('Compute'), listCall('Graphics')];

  const textOf = (name: string, handle: unknown): string | null => {
    const text = Buffer.alloc(TEXT_BYTES + 1);
    const status = call(name, 'void *', 'void *', 'unsigned int')(handle, text, TEXT_BYTES);
    return status === SUCCESS ? text.toString('utf8', 0, text.indexOf(0)) : null;
  };
  const useOf = (handle: unknown): CardUse => {
    const memory = new BigUint64Array(3);
    const [total, free] = memoryInfo(handle, memory) === SUCCESS ? memory : [];
    // A process that both draws and computes is in both lists, with the same bytes.
    const processes = [...(listProcesses(graphics, handle) ?? []), ...(listProcesses(compute, handle) ?? [])];
    return { totalBytes: bytesOf(total), freeBytes: bytesOf(free), ...sharesOf(new Map(processes)) };
  };
  const capabilityOf = (handle: unknown): [number, number] | null => {
    const [major, minor] = [new Int32Array(1), new Int32Array(1)];
    const status = call('nvmlDeviceGetCudaComputeCapability', 'void *', 'void *', 'void *')(handle, major, minor);
    return status === SUCCESS ? [major[0] ?? 0, minor[0] ?? 0] : null;
  };
  const cardBy = (name: string, type: string, key: unknown): Card | null => {
    const found = new BigUint64Array(1);
    if (call(name, type, 'void *')(key, found) !== SUCCESS) return null;
    const [handle] = found;
    const [uuid, model] = [textOf('nvmlDeviceGetUUID', handle), textOf('nvmlDeviceGetName', handle)];
    return { uuid, name: model, capability: () => attempt(() => capabilityOf(handle)), use: () => useOf(handle) };
  };

  const count = new Uint32Array(1);
  if (call('nvmlInit_v2')() !== SUCCESS || call('nvmlDeviceGetCount_v2', 'void *')(count) !== SUCCESS) return null;
  return {
    cards: Array.from({ length: count[0] ?? 0 }, (_, at) =>
      cardBy('nvmlDeviceGetHandleByIndex_v2', 'unsigned int', at),
    ),
    cardOf: (uuid) => cardBy('nvmlDeviceGetHandleByUUID', 'const char *', uuid),
  };
}

/** Null where there is no driver, or it does not start. */
export function openNvml(koffi: Koffi): Nvml | null {
  return attempt(() => open(koffi));
}
