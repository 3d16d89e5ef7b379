// From the tensors to the whole process: each total is the one above it, plus the parts between them.
import { UNEXPLAINED } from '../../src/core/gap.js';
import { allocatedPeakOf, isOnHost, processMemoryOf } from '../../src/core/process-memory.js';
import { type Profile, type Recording, snapshotLabelled } from '../../src/core/profile.js';
import { type DeviceInfo, gaugeOf } from '../../src/core/reading.js';
import { bytesOf, type DeviceSnapshot, type GapPart } from '../../src/core/snapshot.js';
import { formatBytes, formatChange } from '../../src/core/units.js';
import type { DrawTable } from '../text/columns.js';

export interface StoryRow {
  name: string;
  size: string;
  isTotal: boolean;
}

/** Parts below this share of their total are summed up. memprofile.txt has each. */
const LEAST_SHARE = 0.01;

const OWN_BUFFERS = "JavaScript's own buffers";

const total = (name: string, bytes: number): StoryRow => ({ name, size: formatBytes(bytes), isTotal: true });

function partsAndTotal(parts: GapPart[], name: string, bytes: number): StoryRow[] {
  const small = parts.filter((part) => Math.abs(part.bytes) < LEAST_SHARE * bytes);
  const large = parts.filter((part) => !small.includes(part)).sort((a, b) => Math.abs(b.bytes) - Math.abs(a.bytes));
  const isRemainder = small.length === 1 && small[0]?.cause !== UNEXPLAINED;
  const rest = isRemainder ? small : [{ cause: 'smaller parts', bytes: bytesOf(small) }];
  const rows = [...large, ...rest].filter((part) => part.bytes !== 0);
  return [
    ...rows.map((part) => ({ name: part.cause, size: formatChange(part.bytes), isTotal: false })),
    total(name, bytes),
  ];
}

function allocatedRows(
  info: DeviceInfo,
  { gap, allocatedBytes, tensorBytes }: DeviceSnapshot,
  recording: Recording,
): StoryRow[] {
  const peakBytes = allocatedPeakOf(info, recording);
  if (peakBytes === null) return [];
  // A pool's own peak sees inside a kernel. Any other meter is read between kernels.
  const seesKernels = gaugeOf(recording.highest, info.device, 'peak') !== null;
  const cause = seesKernels ? "kernels' scratch space, or a fuller moment" : 'more, at a fuller moment';
  const moreBytes = peakBytes - (allocatedBytes ?? tensorBytes);
  // Arrays that wait for the garbage collector are at their most in some later step than the tensors' first peak.
  const most = (gauge: string): number => gaugeOf(recording.highest, info.device, gauge) ?? 0;
  const own = gap.find((part) => part.cause === OWN_BUFFERS)?.bytes ?? 0;
  const laterBuffers = Math.max(0, Math.min(moreBytes, most('buffers') - most('offDevice') - own));
  const parts = [
    ...gap.filter((part) => part.cause !== OWN_BUFFERS),
    { cause: OWN_BUFFERS, bytes: own + laterBuffers },
    { cause: allocatedBytes === null ? UNEXPLAINED : cause, bytes: moreBytes - laterBuffers },
  ];
  return partsAndTotal(parts, 'allocated, at its peak', peakBytes);
}

function cardRows(info: DeviceInfo, recording: Recording): StoryRow[] {
  const [pool, context] = ['pool', 'context'].map((name) => gaugeOf(recording.highest, info.device, name));
  const peakBytes = allocatedPeakOf(info, recording);
  if (!pool || peakBytes === null) return [];
  const parts = [
    { cause: 'free in the pool', bytes: pool - peakBytes },
    { cause: 'CUDA context', bytes: context ?? 0 },
  ];
  return partsAndTotal(parts, context ? 'this process, on the card' : 'the pool, on the card', pool + (context ?? 0));
}

function processRows(shown: DeviceInfo, recording: Recording): StoryRow[] {
  const memory = processMemoryOf(recording);
  if (!memory) return [];
  const { peakRssBytes, parts, untrimmedBytes } = memory;
  if (!isOnHost(shown)) return [total('the whole process, on the host (peak RSS)', peakRssBytes)];
  const others = recording.devices
    .filter((info) => info !== shown && isOnHost(info))
    .map((info) => ({ cause: `allocated on ${info.device}`, bytes: allocatedPeakOf(info, recording) ?? 0 }));
  const rows = partsAndTotal([...others, ...parts], 'the whole process (peak RSS)', peakRssBytes);
  if (untrimmedBytes === null) return rows;
  const trimmed = { cause: 'kept by malloc, until the profiler handed it back', bytes: untrimmedBytes - peakRssBytes };
  return [...rows, ...partsAndTotal([trimmed], 'the whole process otherwise, estimated', untrimmedBytes)];
}

/** The device of the summary's first line: the fullest card, or else the fullest of the host's. */
export function storyDeviceOf(recording: Recording): DeviceInfo | undefined {
  const fullness = (info: DeviceInfo): number => allocatedPeakOf(info, recording) ?? 0;
  return recording.devices.toSorted(
    (a, b) => Number(isOnHost(a)) - Number(isOnHost(b)) || fullness(b) - fullness(a),
  )[0];
}

/** Empty where nothing but the tensors was measured. */
export function storyRows(profile: Profile): StoryRow[] {
  const { recording } = profile;
  const info = recording && storyDeviceOf(recording);
  const peak = snapshotLabelled(profile, 'peak');
  const device = peak?.devices.find(({ device }) => device === info?.device);
  if (!info || !device || allocatedPeakOf(info, recording) === null) return [];
  const where = recording.devices.length > 1 ? ` on ${info.device}` : '';
  return [
    total(`tensors${where}, at their peak`, device.tensorBytes),
    ...allocatedRows(info, device, recording),
    ...(isOnHost(info) ? [] : cardRows(info, recording)),
    ...processRows(info, recording),
  ];
}

export function renderStory(profile: Profile, draw: DrawTable): string {
  const rows = storyRows(profile).map(({ name, size, isTotal }) =>
    isTotal ? [name, '', size] : [`  ${name}`, size, ''],
  );
  return rows.length === 0 ? '' : draw(rows);
}
