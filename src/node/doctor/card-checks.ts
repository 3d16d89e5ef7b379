// The checks that need nothing but NVIDIA's driver.
import { spawnSync } from 'node:child_process';
import { absent, broken, type Check, passed } from '../../core/checkup.js';
import { formatBytes, MIB } from '../../core/units.js';
import type { Card, Nvml } from '../../probes/nvml.js';
import { type DriverFacts, KNOWN_BYTES, type Trial } from './trials.js';

export const REPORT_IT = 'If it stays so, please report this output to tfjs-memlab.';
const TRY_AGAIN = `Try again on an idle card. ${REPORT_IT}`;
export const INSTALL_CUDA =
  'tfjs-node-gpu needs CUDA 11 and cuDNN 8, even beside a newer driver or CUDA 12. Install them, for example with ' +
  '`conda install -c conda-forge cudatoolkit=11.2 cudnn=8.1`, and put their folder on LD_LIBRARY_PATH (on Windows, PATH).';
/** TensorFlow 2.9 has compiled kernels up to this major compute capability. */
const NEWEST_COMPILED = 8;
/** A card's free memory moves by itself, with the desktop and other processes. */
const FREE_SLACK_BYTES = 128 * MIB;
/** Drivers differ in whether they count what they reserve for themselves, which is below this share of a card. */
const RESERVED_SHARE = 0.05;
const SMI_TIMEOUT_MS = 30_000;

function describeCard(card: Card | null): string {
  if (!card) return 'a card that this user may not open';
  const { totalBytes, freeBytes } = card.use();
  const capability = card.capability();
  const note =
    capability && capability[0] > NEWEST_COMPILED
      ? " (newer than TensorFlow's kernels: the first start compiles them, which can take minutes)"
      : '';
  const generation = capability ? `, compute capability ${capability.join('.')}${note}` : '';
  return `${card.name ?? 'a card'}, ${formatBytes(totalBytes)} with ${formatBytes(freeBytes)} free${generation}`;
}

/** `visible` are those that CUDA_VISIBLE_DEVICES leaves. */
export function checkCards(nvml: Nvml, visible: readonly unknown[]): Check {
  const found = nvml.cards.map(describeCard).join('; ');
  if (visible.length > 0) return passed('card', found);
  return absent('card', `${found}, which CUDA_VISIBLE_DEVICES hides`, 'Unset CUDA_VISIBLE_DEVICES to use it.');
}

/** `areNeeded` where the project has tfjs-node-gpu. */
export function checkLibraries(missing: readonly string[] | undefined, areNeeded: boolean): Check {
  if (!missing) return absent('CUDA libraries', 'not tried');
  if (missing.length === 0) return passed('CUDA libraries', 'all that TensorFlow needs can be loaded');
  return (areNeeded ? broken : absent)('CUDA libraries', `${missing.join(', ')} cannot be loaded`, INSTALL_CUDA);
}

export function checkNvml({ moved, error }: Trial<DriverFacts>): Check {
  if (!moved) {
    const fix = 'See with nvidia-smi whether the card is full, or held in exclusive mode. After a new driver, reboot.';
    return broken('NVML', `it answers, but CUDA could not allocate on the card: ${error}`, fix);
  }
  const { freeBytes, ownBytes } = moved;
  const own =
    ownBytes === null
      ? ". It withholds this process's share, as in a container or under WDDM"
      : `, and this process's share by ${formatBytes(ownBytes)}`;
  const found = `allocating ${formatBytes(KNOWN_BYTES)} moved the card's free memory by ${formatBytes(freeBytes)}${own}`;
  const isRight = Math.abs((ownBytes ?? freeBytes ?? 0) - KNOWN_BYTES) <= KNOWN_BYTES / 4;
  return isRight ? passed('NVML', found) : broken('NVML', found, TRY_AGAIN);
}

export function checkAgainstSmi({ cards }: Nvml): Check {
  const query = ['--query-gpu=memory.total,memory.free', '--format=csv,noheader,nounits'];
  const { stdout, status } = spawnSync('nvidia-smi', query, { encoding: 'utf8', timeout: SMI_TIMEOUT_MS });
  // Both list the cards by their PCI ids.
  const rows = status === 0 ? stdout.trim().split('\n') : [];
  const pairs = cards.flatMap((card, at) => {
    const [total = NaN, free = NaN] = (rows[at] ?? '').split(',').map((cell) => parseFloat(cell) * MIB);
    const { totalBytes = null, freeBytes = null } = card?.use() ?? {};
    if (totalBytes === null || freeBytes === null || Number.isNaN(total + free)) return [];
    const slack = RESERVED_SHARE * total;
    const agree = Math.abs(totalBytes - total) <= slack && Math.abs(freeBytes - free) <= slack + FREE_SLACK_BYTES;
    const spell = (...bytes: number[]): string => bytes.map(formatBytes).join(' free of ');
    return { agree, told: `card ${at} has ${spell(free, total)}, and by NVML ${spell(freeBytes, totalBytes)}` };
  });
  if (pairs.length === 0) return absent('nvidia-smi', "it is missing or gave no figures, so NVML's were not compared");
  const found = pairs.map(({ told }) => told).join('; ');
  return pairs.every(({ agree }) => agree) ? passed('nvidia-smi', found) : broken('nvidia-smi', found, TRY_AGAIN);
}
