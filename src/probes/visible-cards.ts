// Which of NVML's cards TensorFlow sees, and in which order. A card that cannot be told for sure is null.
import { attempt } from './attempt.js';
import type { Koffi } from './koffi.js';
import type { Card, Nvml } from './nvml.js';

const CUDA_SUCCESS = 0;

/** Asks CUDA itself, which TensorFlow has already started. */
function cudaUuids(koffi: Koffi): string[] | null {
  const library = koffi.load(process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1');
  const getDevice = library.func('cuDeviceGet', 'int', ['void *', 'int']);
  // The `_v2` call tells a MIG instance from its card.
  const uuidCall = (name: string): typeof getDevice => library.func(name, 'int', ['void *', 'int']);
  const getUuid = attempt(() => uuidCall('cuDeviceGetUuid_v2')) ?? uuidCall('cuDeviceGetUuid');
  const number = new Int32Array(1);
  if (library.func('cuDeviceGetCount', 'int', ['void *'])(number) !== CUDA_SUCCESS) return null;
  const uuids: string[] = [];
  for (let ordinal = 0, [count = 0] = number; ordinal < count; ordinal++) {
    const bytes = Buffer.alloc(16);
    if (getDevice(number, ordinal) !== CUDA_SUCCESS || getUuid(bytes, number[0]) !== CUDA_SUCCESS) return null;
    uuids.push(bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));
  }
  return uuids;
}

/** Follows CUDA's rules for `CUDA_VISIBLE_DEVICES`: the list ends at the first entry that names no one card. */
export function cardsNamedBy(nvml: Nvml, env: NodeJS.ProcessEnv): (Card | null)[] {
  const { cards } = nvml;
  // CUDA puts the fastest card first, so its order is NVML's only among cards of one model.
  const isSameOrder = env.CUDA_DEVICE_ORDER === 'PCI_BUS_ID' || new Set(cards.map((card) => card?.name)).size === 1;
  const numbered = cards.map((card) => (isSameOrder ? card : null));
  if (env.CUDA_VISIBLE_DEVICES === undefined) return numbered;

  const cardNamed = (entry: string): Card | null | undefined => {
    if (/^\d+$/.test(entry)) return numbered[Number(entry)];
    if (entry.startsWith('MIG-')) return nvml.cardOf(entry);
    const matches = entry.startsWith('GPU-') ? cards.filter((card) => card?.uuid?.startsWith(entry)) : [];
    return matches.length === 1 ? matches[0] : undefined;
  };
  const named = env.CUDA_VISIBLE_DEVICES.split(',').map((entry) => cardNamed(entry.trim()));
  const end = named.indexOf(undefined);
  return named.slice(0, end === -1 ? named.length : end).map((card) => card ?? null);
}

/** `count` is how many GPUs TensorFlow took, where that is known. It passes over a weak card beside a strong one. */
export function visibleCards(koffi: Koffi, nvml: Nvml, count: number | null): (Card | null)[] {
  const uuids = attempt(() => cudaUuids(koffi));
  const cards = uuids?.map((uuid) => nvml.cardOf(`GPU-${uuid}`) ?? nvml.cardOf(`MIG-${uuid}`));
  const visible = cards ?? cardsNamedBy(nvml, process.env);
  if (count === null || visible.length === count) return visible;
  const used = visible.filter((card) => typeof card?.use().ownBytes === 'number');
  return used.length === count ? used : [];
}
