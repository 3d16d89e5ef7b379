import { cwdOf, type Profile } from '../../src/core/profile.js';
import { wrapped } from '../text/wrap.js';
import { adviceFor } from './advice.js';
import { describeDisposedUse } from './disposed-uses.js';
import { describeAmount, describeHeadroom, describePlace, describeRate, describeVerdict } from './wording.js';

const SHOWN = 3;

/** The few lines that end every run's summary. */
export function renderLeakVerdict(profile: Profile): string {
  const { leaks } = profile;
  if (!leaks) return '';
  const lines = [`Leaks: ${describeVerdict(leaks)}\n`];
  for (const finding of leaks.findings.slice(0, SHOWN)) {
    const { verdict, growth } = finding;
    const figures = [describeAmount(finding), growth && describeRate(growth), growth && describeHeadroom(growth)];
    lines.push(
      `  ${verdict} at ${describePlace(finding, cwdOf(profile))}: ${adviceFor(finding).title}\n`,
      wrapped('    ', figures.filter(Boolean).join(', ')),
    );
  }
  const more = leaks.findings.length - SHOWN;
  if (more > 0) lines.push(`  and ${more} more\n`);
  for (const use of leaks.disposedUses.slice(0, SHOWN)) {
    const { heading, facts } = describeDisposedUse(use, cwdOf(profile));
    lines.push(`  ${heading}\n`, ...facts.map(([name, text]) => wrapped(`    ${name.padEnd(10)}`, text)));
  }
  lines.push(...leaks.notes.map((note) => wrapped('  ', note)));
  if (leaks.findings.length > 0)
    lines.push('  For the evidence and the fix, run `tfjs-memlab leaks` on the folder of this report.\n');
  return lines.join('');
}
