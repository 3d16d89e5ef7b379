import { CATEGORIES, totalOf } from '../../src/core/categories.js';
import { printable } from '../../src/core/printable.js';
import { type Profile, type Recording, snapshotLabelled } from '../../src/core/profile.js';
import type { RunEnd } from '../../src/core/records.js';
import { allocatedOf, categoriesOf, type Snapshot, tensorBytesOf, tensorsOf } from '../../src/core/snapshot.js';
import { shortPath } from '../../src/core/source-lines.js';
import { formatBytes, formatCount, formatShare } from '../../src/core/units.js';
import { optimizerParts } from '../../src/core/views/optimizer-parts.js';
import { renderLeakVerdict } from '../leaks/verdict.js';
import { type DrawTable, plainTable } from '../text/columns.js';
import { wrapped } from '../text/wrap.js';
import { describeFallback } from './fallback.js';
import { renderGapAndHost } from './gap-and-host.js';
import { renderOutOfMemory } from './out-of-memory.js';
import { renderPeakLine } from './peak-line.js';
import { renderSaverLine } from './saver-line.js';
import { renderSavings } from './savings.js';
import { renderStory } from './story.js';

/** An optimizer that holds less of the peak than this gets one row. */
const LEAST_SPLIT_SHARE = 0.01;

function describeEnd({ run, end }: Recording): string {
  // A page has no signals or exit codes of its own, and one that is stopped hands over all that it has.
  if (run.page && end?.signal) return 'The page was still running when the run was stopped.\n';
  if (run.page && end?.error) return `The run ended early: ${printable(end.error.slice(0, 200))}\n`;
  if (end?.signal) return `The program was killed by ${end.signal}. Its last second may be missing.\n`;
  if (!end?.exitCode) return '';
  const cause = end.error === null ? '' : `: ${printable(end.error.split('\n')[0]?.slice(0, 200) ?? '')}`;
  return `The program exited with code ${end.exitCode}${cause}\n`;
}

function describeSteps(profile: Profile, end: RunEnd | null): string {
  if (profile.steps > 0) return formatCount(profile.steps, 'step');
  if (!snapshotLabelled(profile, 'initial')) return 'no steps found';
  // With no recorded end, the program may still be running.
  return `${end ? 'ended' : 'last seen'} in its first step`;
}

function describeRun(profile: Profile, { run, devices, end }: Recording): string {
  const script = run.command[0] === undefined ? 'node' : shortPath(run.command[0], run.cwd);
  const backends = [...new Set(devices.map(({ backend }) => backend))];
  const where =
    backends.length === 0 ? '' : ` on the ${backends.join(' and ')} backend${backends.length > 1 ? 's' : ''}`;
  const worker = run.threadId === 0 ? (run.page?.context === 'frame' ? ' (frame)' : '') : ` (worker ${run.threadId})`;
  const count = describeSteps(profile, end);
  return `${printable(`${script}${worker}: ${count}${where}${run.planned ? ', in a dry run' : ''}`)}\n`;
}

function categoryTable(profile: Profile, draw: DrawTable): string {
  const peak = snapshotLabelled(profile, 'peak');
  if (!peak) return '';
  const rest = snapshotLabelled(profile, 'last') ?? snapshotLabelled(profile, 'exit');
  const atPeak = categoriesOf(peak);
  const row = (name: string, bytesOf: (snapshot: Snapshot) => number | null, share = ''): string[] => [
    name,
    formatBytes(bytesOf(peak)),
    share,
    rest ? formatBytes(bytesOf(rest)) : '',
  ];
  const optimizerRows = [
    row('  its slots', (snapshot) => optimizerParts(tensorsOf(snapshot)).slots),
    row("  its update's temporaries", (snapshot) => optimizerParts(tensorsOf(snapshot)).temporaries),
  ];
  return draw([
    ['', peak.step === null ? 'at the peak' : `at the peak (step ${peak.step})`, '', rest ? 'at rest' : ''],
    ...CATEGORIES.flatMap((category) => [
      row(category, (snapshot) => categoriesOf(snapshot)[category], formatShare(atPeak[category], totalOf(atPeak))),
      ...(category === 'optimizer' && atPeak.optimizer >= LEAST_SPLIT_SHARE * totalOf(atPeak) ? optimizerRows : []),
    ]),
    row('all tensors', tensorBytesOf),
    row('allocated', allocatedOf),
  ]);
}

function phaseTable(profile: Profile, { timeline }: Recording, draw: DrawTable): string {
  const trains = timeline.some(({ kind }) => kind !== 'sample' && kind !== 'predict');
  const titles = {
    initial: 'model load',
    forward: 'forward',
    backward: 'backward',
    last: trains ? 'update' : 'last step',
  };
  const rows = Object.entries(titles).flatMap(([label, title]) => {
    const snapshot = snapshotLabelled(profile, label);
    return snapshot
      ? [[`after ${title}`, formatBytes(tensorBytesOf(snapshot)), formatBytes(allocatedOf(snapshot))]]
      : [];
  });
  return rows.length === 0 ? '' : draw([['', 'tensors', 'allocated'], ...rows]);
}

/** What a recorded run came to, on one screen. Empty for a profile that was read from text. */
export function renderSummary(profile: Profile, draw: DrawTable = plainTable): string {
  const { recording } = profile;
  if (!recording) return '';
  const fallbacks = recording.devices.flatMap((info) => describeFallback(info) ?? []);
  const sections = [
    ...fallbacks.map((text) => wrapped('', text)),
    renderPeakLine(recording) + describeRun(profile, recording) + describeEnd(recording),
    renderOutOfMemory(profile, draw),
    renderStory(profile, draw),
    profile.outOfMemory ? '' : renderSavings(profile),
    categoryTable(profile, draw),
    phaseTable(profile, recording, draw),
    renderGapAndHost(profile),
    renderSaverLine(profile),
    renderLeakVerdict(profile),
  ];
  return sections.filter((section) => section !== '').join('\n');
}
