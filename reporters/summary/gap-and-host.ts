import { UNEXPLAINED } from '../../src/core/gap.js';
import { type Profile, type Recording, snapshotLabelled } from '../../src/core/profile.js';
import { gaugeOf, steadyPeakOf } from '../../src/core/reading.js';
import { bytesOf, type DeviceSnapshot } from '../../src/core/snapshot.js';
import { formatBytes, formatChange, formatCount } from '../../src/core/units.js';
import { wrapped } from '../text/wrap.js';
import { storyDeviceOf } from './story.js';

/** Smaller parts of the gap are left to memprofile.txt. */
const LEAST_SHARE = 0.005;
/** A pool that has taken this much of what the card had for it is the whole card. */
const WHOLE_CARD = 0.85;

function list(parts: [name: string, bytes: number | null | undefined][]): string {
  return parts
    .flatMap(([name, bytes]) => (typeof bytes === 'number' ? [`${name} ${formatBytes(bytes)}`] : []))
    .join('; ');
}

function gapLine({ device, gap, allocatedBytes, tensorBytes }: DeviceSnapshot): string {
  if (allocatedBytes === null || allocatedBytes === tensorBytes) return '';
  const isShown = ({ cause, bytes }: (typeof gap)[number]): boolean =>
    cause === UNEXPLAINED || Math.abs(bytes) >= LEAST_SHARE * allocatedBytes;
  const restBytes = bytesOf(gap.filter((part) => !isShown(part)));
  const parts = gap.filter(isShown).toSorted((a, b) => Math.abs(b.bytes) - Math.abs(a.bytes));
  const shown = list([
    ...parts.map(({ cause, bytes }): [string, number] => [cause, bytes]),
    ['smaller parts', restBytes || null],
  ]);
  return `Gap at the peak on ${device}, ${formatChange(allocatedBytes - tensorBytes)}: ${shown}.`;
}

function deviceLines(device: string, { highest, latest }: Recording): string[] {
  const now = (name: string): number | null => gaugeOf(latest, device, name);
  const programs = now('programs');
  if (programs !== null) {
    const held = `${formatBytes(now('allocated'))}, of which ${formatBytes(now('free'))} was its free pool`;
    return [`${device}: at the end it held ${held}, and ${formatCount(programs, 'shader program')}.`];
  }
  const [pool, total] = [gaugeOf(highest, device, 'pool'), now('cardTotal')];
  const figures = list([
    ['peak in use', steadyPeakOf(highest, device)],
    ['pool', pool],
    ['limit', pool === null ? null : now('limit')],
    now('context') === null ? ['this process', now('cardOwn')] : ['CUDA context', now('context')],
    ['other processes', now('cardOthers')],
    ['card', total],
  ]);
  if (figures === '') return [];
  const taken = pool ?? now('cardOwn');
  const offered = total === null ? now('limit') : Math.min(total - (now('cardOthers') ?? 0), now('limit') ?? Infinity);
  // With several cards, it is said once.
  const hasWholeCard = device === 'gpu:0' && taken !== null && offered !== null && taken >= WHOLE_CARD * offered;
  const note =
    ' TensorFlow has taken the whole card as its pool, so nvidia-smi shows it full however little is in use.' +
    ' With TF_FORCE_GPU_ALLOW_GROWTH=true it takes only what it needs.';
  return [`${device}: ${figures}.${hasWholeCard ? note : ''}`];
}

function hostLine({ highest, latest }: Recording): string {
  if (highest.rss === undefined) return '';
  const of = (name: string, used: number | undefined, limit: number | undefined): string[] =>
    used === undefined ? [] : [`${name} ${formatBytes(used)}${limit === undefined ? '' : ` of ${formatBytes(limit)}`}`];
  const figures = [
    ...of('RSS', Math.max(highest.rss, highest.rssPeak ?? 0), latest.machineTotal),
    ...of('cgroup, with its file cache,', highest.cgroupUsed, latest.cgroupLimit),
    ...of('address space (ulimit -v)', highest.addressUsed, latest.addressLimit),
    ...of('V8 heap', highest.heapUsed, latest.heapLimit),
  ];
  return `Host, at the highest readings: ${figures.join('; ')}.`;
}

/** What stands around the tensors: the other devices' gaps, the pool, the card and the host's limits. */
export function renderGapAndHost(profile: Profile): string {
  const { recording } = profile;
  if (!recording) return '';
  const told = storyDeviceOf(recording)?.device;
  const devices = snapshotLabelled(profile, 'peak')?.devices.filter(({ device }) => device !== told) ?? [];
  const lines = [
    ...devices.map(gapLine),
    ...recording.devices.flatMap(({ device }) => deviceLines(device, recording)),
    hostLine(recording),
  ];
  return lines.map((line) => (line === '' ? '' : wrapped('  ', line).trimStart())).join('');
}
