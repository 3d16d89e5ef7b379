import type { Profile } from '../src/core/profile.js';
import { formatBytes, formatCount } from '../src/core/units.js';
import type { PhaseFigures, PhaseView, StepPhases } from '../src/core/views/by-phase.js';
import { paragraphs, plainTable } from './by-table.js';

function outsideSteps({ start, modelLoaded, exit }: PhaseView): string[] {
  const row = (name: string, figures: PhaseFigures | null): string[][] =>
    figures ? [[name, formatBytes(figures.tensorBytes), formatBytes(figures.allocatedBytes)]] : [];
  return plainTable([
    ['', 'Tensors', 'Allocated'],
    ...row('start', start),
    ...row('model loaded', modelLoaded),
    ...row('exit', exit),
  ]);
}

function stepTable(steps: StepPhases[]): string[] {
  const phases = (['forward', 'backward', 'update'] as const).filter((phase) => steps.some((step) => step[phase]));
  const names = phases.map((phase) => (phase === 'update' && !phases.includes('backward') ? 'step' : phase));
  const wasRead = steps.some((step) => phases.some((phase) => typeof step[phase]?.allocatedBytes === 'number'));
  const sizes = (step: StepPhases, field: keyof PhaseFigures): string[] =>
    phases.map((phase) => (step[phase] ? formatBytes(step[phase][field]) : '-'));
  const columns = (lead: string[], tensors: string[], peak: string, allocated: string[]): string[] => [
    ...[...lead, ...tensors, peak],
    ...(wasRead ? ['|', ...allocated] : []),
  ];
  const after = names.map((name) => `after ${name}`);
  const over = (title: string): string[] => names.map(() => title);
  return plainTable(
    [
      columns(['', ''], over('Tensors'), 'Tensors', over('Allocated')),
      columns(['Step', 'Kind'], after, 'at peak', after),
      ...steps.map((step) =>
        columns(
          [String(step.step), step.kind],
          sizes(step, 'tensorBytes'),
          formatBytes(step.peakBytes),
          sizes(step, 'allocatedBytes'),
        ),
      ),
    ],
    2,
  );
}

export function renderByPhase(profile: Profile, view: PhaseView): string {
  const thinned =
    `Thinned to ${formatCount(view.steps.length, 'step')}: each is the highest of its stretch, so no spike is lost. ` +
    '--snapshot step:N opens any step.';
  return paragraphs(
    [`Memory by phase: ${formatCount(profile.steps, 'step')}`, ...(view.thinned ? [thinned] : [])],
    outsideSteps(view),
    profile.steps === 0 ? ['No step was found, so there are no passes to show.'] : stepTable(view.steps),
  );
}
