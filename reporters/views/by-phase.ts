import type { Profile } from '../../src/core/profile.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import type { PhaseFigures, PhaseView, StepPhases } from '../../src/core/views/by-phase.js';
import { columnLines } from '../text/columns.js';
import type { Width } from '../text/fit.js';
import { paragraphs } from './shared.js';

function tensorsCell({ tensorBytes }: PhaseFigures): string {
  return formatBytes(tensorBytes);
}

function allocatedCell({ allocatedBytes, readEarlier }: PhaseFigures): string {
  return `${readEarlier ? '~' : ''}${formatBytes(allocatedBytes)}`;
}

function outsideSteps({ start, modelLoaded, exit }: PhaseView): string[] {
  const row = (name: string, figures: PhaseFigures | null): string[][] =>
    figures ? [[name, tensorsCell(figures), allocatedCell(figures)]] : [];
  return columnLines([
    ['', 'Tensors', 'Allocated'],
    ...row('start', start),
    ...row('model loaded', modelLoaded),
    ...row('exit', exit),
  ]);
}

/** One table, or where that is too wide, one of the tensors and one of the allocated memory. */
function stepTables(steps: StepPhases[], width: Width): string[][] {
  const phases = (['forward', 'backward', 'update'] as const).filter((phase) => steps.some((step) => step[phase]));
  const names = phases.map((phase) => (phase === 'update' && !phases.includes('backward') ? 'step' : phase));
  const wasRead = steps.some((step) => phases.some((phase) => typeof step[phase]?.allocatedBytes === 'number'));
  const sizes = (step: StepPhases, cell: (figures: PhaseFigures) => string): string[] =>
    phases.map((phase) => (step[phase] ? cell(step[phase]) : '-'));
  const columns = (lead: string[], tensors: string[], peak: string, allocated: string[]): string[] => [
    ...[...lead, ...tensors, peak],
    ...(wasRead ? ['|', ...allocated] : []),
  ];
  const after = names.map((name) => `after ${name}`);
  const over = (title: string): string[] => names.map(() => title);
  const rows = [
    columns(['', ''], over('Tensors'), 'Tensors', over('Allocated')),
    columns(['Step', 'Kind'], after, 'at peak', after),
    ...steps.map((step) =>
      columns(
        [String(step.step), step.kind],
        sizes(step, tensorsCell),
        formatBytes(step.peakBytes),
        sizes(step, allocatedCell),
      ),
    ),
  ];
  const whole = columnLines(rows, 2);
  if (!wasRead || whole.every((line) => line.length <= (width ?? Infinity))) return [whole];
  const bar = rows[0]?.indexOf('|') ?? 0;
  const halves = [rows.map((row) => row.slice(0, bar)), rows.map((row) => [...row.slice(0, 2), ...row.slice(bar + 1)])];
  return halves.map((half) => columnLines(half, 2));
}

export function renderByPhase(profile: Profile, view: PhaseView, width: Width = Infinity): string {
  const thinned =
    `Thinned to ${formatCount(view.steps.length, 'step')}: each is the highest of its stretch, so no spike is lost. ` +
    '--snapshot step:N opens any step.';
  const moments = [
    view.modelLoaded,
    ...view.steps.flatMap(({ forward, backward, update }) => [forward, backward, update]),
  ];
  const key = '~ marks an earlier reading at a like level of tensors: the allocator is too slow to read each time.';
  const noSteps = view.modelLoaded
    ? 'The first step did not run to its end.'
    : 'No step was found, so there are no passes to show.';
  return paragraphs(
    [
      `Memory by phase: ${formatCount(profile.steps, 'step')}`,
      ...(view.thinned ? [thinned] : []),
      ...(moments.some((moment) => moment?.readEarlier) ? [key] : []),
    ],
    outsideSteps(view),
    ...(profile.steps === 0 ? [[noSteps]] : stepTables(view.steps, width)),
  );
}
