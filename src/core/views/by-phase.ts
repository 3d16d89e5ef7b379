import { totalOf } from '../categories.js';
import { allocationRead } from '../gap.js';
import { InputError } from '../input-error.js';
import { type Profile, snapshotLabelled } from '../profile.js';
import { type Reading, totalAllocated } from '../reading.js';
import type { PhaseEnd, StepType } from '../records.js';
import { allocatedOf, tensorBytesOf } from '../snapshot.js';

export interface PhaseFigures {
  tensorBytes: number;
  allocatedBytes: number | null;
  /** The allocator was too slow to read each time, and this is an earlier reading at a like level of tensors. */
  readEarlier: boolean;
}

export interface StepPhases {
  step: number;
  kind: StepType;
  /** Null for a pass that the step did not have. */
  forward: PhaseFigures | null;
  backward: PhaseFigures | null;
  /** After the update, or after a step that has none, once the program has freed what the step made. */
  update: PhaseFigures;
  /** The tensors at their highest in the step. */
  peakBytes: number;
}

export interface PhaseView {
  start: PhaseFigures;
  /** Just before the first step. Null in a run that has none. */
  modelLoaded: PhaseFigures | null;
  steps: StepPhases[];
  /** `steps` holds only the first, the last, and the highest of each stretch between them. */
  thinned: boolean;
  exit: PhaseFigures | null;
}

export function wasReadEarlier(reading: Reading): boolean {
  return Object.keys(reading).some((gauge) => gauge.endsWith('/carried') && reading[gauge] === 1);
}

function figuresOf({ tensorBytes, reading }: PhaseEnd): PhaseFigures {
  return { tensorBytes, allocatedBytes: totalAllocated(reading), readEarlier: wasReadEarlier(reading) };
}

export function phaseView(profile: Profile): PhaseView {
  const { recording, source } = profile;
  if (!recording) {
    const hint = source === 'memprofile.txt' ? 'Name the folder of the run' : 'A pytorch_memlab report has no phases';
    throw new InputError(`--by phase needs the capture, and this is a text report. ${hint}`);
  }
  const figuresAt = (label: string): PhaseFigures | null => {
    const snapshot = snapshotLabelled(profile, label);
    if (!snapshot) return null;
    const readEarlier = snapshot.devices.some((device) => allocationRead(device).wasEarlier);
    return { tensorBytes: tensorBytesOf(snapshot), allocatedBytes: allocatedOf(snapshot), readEarlier };
  };
  const steps = recording.timeline.flatMap(({ kind, step, forward, backward, rest, reading, peak }) =>
    kind === 'sample'
      ? []
      : {
          step,
          kind,
          forward: forward && figuresOf(forward),
          backward: backward && figuresOf(backward),
          update: figuresOf({ tensorBytes: totalOf(rest), reading }),
          peakBytes: totalOf(peak),
        },
  );
  const [first] = recording.timeline;
  return {
    start: figuresOf({ tensorBytes: 0, reading: first && totalOf(first.peak) === 0 ? first.reading : {} }),
    modelLoaded: figuresAt('initial'),
    steps,
    thinned: steps.length < profile.steps,
    exit: figuresAt('exit'),
  };
}
