import { totalOf } from '../../src/core/categories.js';
import { printable } from '../../src/core/printable.js';
import { cwdOf, type Profile, type Recording } from '../../src/core/profile.js';
import { gaugeOf, totalAllocated } from '../../src/core/reading.js';
import type { Anatomy } from '../../src/core/records.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import type { TimelinePoint } from '../../src/core/timeline.js';
import { wasReadEarlier } from '../../src/core/views/by-phase.js';
import { momentOf } from '../views/shared.js';
import type { PageData, PageOp } from './page-data.js';
import { PageRows, packAmounts, Texts } from './page-rows.js';

/** With the timeline and the anatomy at their longest, and the script, the page stays under 5 MB. */
const MAX_ROWS_AND_TEXTS_BYTES = 2_600_000;
const MAX_ANATOMY_TEXT_BYTES = 1_000_000;
const MAX_TITLE_LENGTH = 120;

/** The sum of the limits of the devices whose allocated memory is drawn. It is known only if each of them has a limit. */
function limitOf({ devices, latest }: Recording): number | null {
  const read = devices.filter(({ device }) => gaugeOf(latest, device, 'allocated') !== null);
  const limits = (read.length > 0 ? read : devices).map(({ device }) => gaugeOf(latest, device, 'limit'));
  return limits.length === 0 || limits.includes(null) ? null : limits.reduce((sum: number, at) => sum + (at ?? 0), 0);
}

/** The highest sample within the step in which an allocation failed. */
function failingPoint(timeline: TimelinePoint[], failedStep: number): TimelinePoint | undefined {
  const samples = timeline.filter(({ kind, step }) => kind === 'sample' && step === failedStep - 1);
  return samples.sort((a, b) => totalOf(b.peak) - totalOf(a.peak))[0];
}

function packAnatomy({ step, ops }: Anatomy, texts: Texts, isBeforeFailure: boolean): PageData['anatomy'] {
  const id = (text: string | null): number => texts.idOf(texts.bytes > MAX_ANATOMY_TEXT_BYTES ? '…' : text);
  return {
    step,
    isBeforeFailure,
    ops: ops.map(
      ({ op, layer, phase, afterBytes, peakBytes }): PageOp => [id(op), id(layer), phase, afterBytes, peakBytes],
    ),
  };
}

export function packData(profile: Profile, selected: Snapshot): PageData {
  const { recording } = profile;
  const texts = new Texts();
  const rows = new PageRows(cwdOf(profile));
  const listed = profile.snapshots.includes(selected) ? profile.snapshots : [...profile.snapshots, selected];
  const snapshots = listed.map((snapshot) => ({ snapshot, amounts: rows.ofSnapshot(snapshot) }));
  const points = (recording?.timeline ?? []).map((point) => ({ point, amounts: rows.ofChanges(point.changes) }));
  const failedStep = profile.outOfMemory?.details?.step ?? 0;
  const failing = failingPoint(recording?.timeline ?? [], failedStep);
  const anatomy = recording?.anatomy ? packAnatomy(recording.anatomy, texts, failedStep > profile.steps) : null;
  const placed = rows.place(texts, MAX_ROWS_AND_TEXTS_BYTES);
  return {
    ...placed,
    texts: texts.list,
    snapshots: snapshots.map(({ snapshot, amounts }) => ({
      label: printable(snapshot.label).slice(0, MAX_TITLE_LENGTH),
      moment: momentOf(snapshot).slice(0, MAX_TITLE_LENGTH),
      step: snapshot.step,
      amounts: packAmounts(amounts),
    })),
    selected: listed.indexOf(selected),
    timeline: points.map(({ point, amounts }) => {
      const { kind, step, timeMs, covers, peak, rest, maxAllocatedBytes, reading } = point;
      return {
        ...{ kind, step, timeMs, covers, peak, rest },
        highestAllocated: maxAllocatedBytes,
        endAllocated: totalAllocated(reading),
        changes: packAmounts(amounts),
        failedStep: point === failing ? failedStep : undefined,
      };
    }),
    readEarlier: points.some(({ point }) => wasReadEarlier(point.reading)),
    limitBytes: recording && limitOf(recording),
    anatomy,
  };
}
