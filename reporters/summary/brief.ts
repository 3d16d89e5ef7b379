import { CATEGORIES } from '../../src/core/categories.js';
import { printable } from '../../src/core/printable.js';
import { type Profile, type Recording, snapshotLabelled } from '../../src/core/profile.js';
import { categoriesOf, type Snapshot, tensorBytesOf } from '../../src/core/snapshot.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import { renderLeakVerdict } from '../leaks/verdict.js';
import { wrapped } from '../text/wrap.js';
import { renderPeakLine } from './peak-line.js';

function sizes(parts: { cause: string; bytes: number }[]): string {
  return parts.flatMap(({ cause, bytes }) => (bytes === 0 ? [] : `${cause} ${formatBytes(bytes)}`)).join('; ');
}

function describeMoment(when: string, snapshot: Snapshot | undefined): string[] {
  if (!snapshot) return [];
  const categories = CATEGORIES.map((cause) => ({ cause, bytes: categoriesOf(snapshot)[cause] }));
  const held = snapshot.devices.flatMap(({ device, allocatedBytes, gap }) =>
    allocatedBytes === null
      ? []
      : `${device} held ${formatBytes(allocatedBytes)}. Beside the tensors: ${sizes(gap) || 'nothing'}.`,
  );
  const tensors = `${when}, the tensors came to ${formatBytes(tensorBytesOf(snapshot))}: ${sizes(categories) || 'none'}.`;
  return [wrapped('', tensors), ...held.map((line) => wrapped('  ', line))];
}

/** The summary that `stop` gives inside a page. `report` gives the whole one, from the capture. */
export function renderBriefSummary(profile: Profile, recording: Recording): string {
  const backends = recording.devices.map(({ backend }) => backend).join(' and ');
  return [
    renderPeakLine(recording),
    `${printable(`${recording.run.command[0]}: ${formatCount(profile.steps, 'step')} on ${backends}`)}\n\n`,
    ...describeMoment('At the peak', snapshotLabelled(profile, 'peak')),
    ...describeMoment('At the end', snapshotLabelled(profile, 'exit')),
    `\n${renderLeakVerdict(profile)}`,
    ...profile.warnings.map((warning) => `Warning: ${printable(warning)}\n`),
  ].join('');
}
