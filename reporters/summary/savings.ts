// The ways to lower the peak, in words. Each fix here has a test that follows it.
import { cwdOf, type Profile } from '../../src/core/profile.js';
import type { Saving } from '../../src/core/savings/evidence.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import { wrapped } from '../text/wrap.js';

export interface DescribedSaving extends Saving {
  /** What holds the memory. */
  finding: string;
  fix: string;
}

type Words = Pick<DescribedSaving, 'finding' | 'fix'>;

/** The summary and the page show this many. The JSON has the rest. */
const MOST_SHOWN = 4;

function unused(
  { site, lastRead, tensors, peakAfterBytes, wasVariables }: Saving,
  at: string,
  cwd: string | undefined,
): Words {
  const isOne = tensors === 1;
  const finding = `${formatCount(tensors ?? 0, 'tensor')} from ${at}, ${peakAfterBytes === null ? 'not read since, and not' : 'never read again and never'} disposed.`;
  const each = isOne ? 'it' : 'each';
  if (wasVariables)
    return { finding, fix: `Dispose ${each} as soon as its variable has taken it: a variable holds its value itself.` };
  if (!lastRead) return { finding, fix: `Dispose ${each} as soon as you are done with it, or do not make it.` };
  if (lastRead.file !== site?.file || lastRead.line !== site.line) {
    return { finding, fix: `Dispose ${each} after its last use, at ${formatSite(lastRead, cwd)}.` };
  }
  const parts = isOne
    ? 'It is an intermediate result of that line. Name it'
    : 'They are intermediate results of that line. Name each';
  return { finding, fix: `${parts}, and dispose it as soon as the next op has read it.` };
}

const MALLOC: Words = {
  finding: 'Freed memory that malloc keeps from the system.',
  fix: 'Start the program with MALLOC_MMAP_THRESHOLD_=65536 in its environment. Ops then take somewhat longer.',
};
const TEXTURE_POOL: Words = {
  finding: 'Freed textures that the WebGL backend keeps for the next use of their shape.',
  fix: "Call tf.env().set('WEBGL_DELETE_TEXTURE_THRESHOLD', 0) before the first op. Ops then take longer.",
};

const WORDS: Record<Saving['kind'], (saving: Saving, at: string, cwd: string | undefined) => Words> = {
  'save-memory': ({ peakAfterBytes }, at) => ({
    finding:
      peakAfterBytes === null
        ? `Temporaries that had been read, and that TF.js was still holding at ${at}.`
        : `Tensors that TF.js holds long after their last use, at ${at}.`,
    fix: 'Run with --save-memory, or with node --import tfjs-memlab/save-memory. No result changes.',
  }),
  unused,
  'pile-up': ({ tensors }, at) => ({
    finding: `${formatCount(tensors ?? 0, 'result')} of ${at} pile up in one tf.tidy(), which frees none until it ends.`,
    fix: 'Give that line a tf.tidy() of its own, and dispose what it returns once it has been used or replaced.',
  }),
  allocator: ({ device }) => (device === undefined ? MALLOC : TEXTURE_POOL),
};

export function describeSavings(profile: Profile): DescribedSaving[] {
  const cwd = cwdOf(profile);
  return (profile.savings ?? []).map((saving) => {
    const at = saving.site ? formatSite(saving.site, cwd) : 'the peak';
    return { ...saving, ...WORDS[saving.kind](saving, at, cwd) };
  });
}

/** The sizes overlap, and another moment may become the peak, so each says where it alone would leave things. */
export function savingRows(profile: Profile): [size: string, text: string][] {
  return describeSavings(profile)
    .slice(0, MOST_SHOWN)
    .map(({ bytes, finding, fix, peakAfterBytes }) => {
      const outcome = peakAfterBytes === null ? '' : ` The tensors would then peak at ${formatBytes(peakAfterBytes)}.`;
      return [formatBytes(bytes), `${finding} ${fix}${outcome}`];
    });
}

export function savingsTitle({ outOfMemory }: Profile): string {
  return outOfMemory?.details?.failure ? 'Held in vain at the failure' : 'Ways to lower the peak';
}

export function renderSavings(profile: Profile, indent = ''): string {
  const rows = savingRows(profile).map(([size, text]) => wrapped(`${indent}  ${size.padStart(11)}  `, text));
  return rows.length === 0 ? '' : `${indent}${savingsTitle(profile)}:\n${rows.join('')}`;
}
