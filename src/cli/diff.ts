import { renderDiffJson } from '../../reporters/diff/json.js';
import { renderDiffMarkdown } from '../../reporters/diff/markdown.js';
import { renderDiffText } from '../../reporters/diff/text.js';
import { budgetVerdictOf, titleOf } from '../../reporters/diff/wording.js';
import { parseMaxGrowth } from '../core/diff/budget.js';
import type { DiffInput } from '../core/diff/choose-snapshots.js';
import { diffProfiles } from '../core/diff/compare.js';
import { InputError } from '../core/input-error.js';
import { say } from '../node/say.js';
import { defineCommand, textOption } from './command.js';
import { outputOptions, tableWidth, usesColour, writeOutput } from './output.js';
import { refuseToOverwrite } from './overwrite-check.js';
import { openProfileWithProgress } from './progress.js';

function open(name: string, ...selectors: (string | undefined)[]): DiffInput {
  const wanted = selectors.filter((selector) => selector !== undefined);
  return { name, profile: openProfileWithProgress(name, { wanted }) };
}

export default defineCommand({
  usage: ['diff BEFORE AFTER [OPTIONS]', 'diff PATH [--from S] [--to S] [OPTIONS]'],
  options: {
    snapshot: textOption('The snapshot to compare in both: peak, last, step:N, a label, or a position from 1'),
    from: textOption('The earlier snapshot, in the first path'),
    to: textOption('The later snapshot, in the last path'),
    'max-growth': textOption('Exit 1 if the tensors grew by more than this, such as 5% or 10MiB'),
    top: { type: 'number', default: 20, requiresArg: true, describe: 'How many rows to list, in text and Markdown' },
    ...outputOptions('text', 'json', 'markdown', 'html'),
  },
  async run(options, { words: [first, second, ...extra] }) {
    const { snapshot, from = snapshot, to = snapshot, top, format, output } = options;
    if (first === undefined || extra.length > 0) {
      throw new InputError('diff takes one or two paths, each an output folder, a capture or a memprofile.txt');
    }
    if (snapshot !== undefined && (second === undefined || (options.from ?? options.to) !== undefined)) {
      throw new InputError('give either --snapshot with two paths, or --from and --to');
    }
    if (!Number.isInteger(top) || top < 0) throw new InputError('--top takes a whole number of rows');
    const maxGrowth = options['max-growth'] === undefined ? undefined : parseMaxGrowth(options['max-growth']);
    refuseToOverwrite(output, [first, second ?? first]);

    const before = second === undefined ? open(first, from, to) : open(first, from);
    const diff = diffProfiles(before, second === undefined ? before : open(second, to), { from, to, maxGrowth });
    const renderers = {
      text: () => renderDiffText(diff, { top, colour: usesColour(output), width: tableWidth(output) }),
      json: () => renderDiffJson(diff),
      markdown: () => renderDiffMarkdown(diff, top),
      html: async () => (await import('../../reporters/html/diff-page.js')).renderDiffHtml(diff),
    };
    writeOutput(await renderers[format](), output);

    const broken = diff.comparisons.filter(({ budget }) => budget?.broken);
    // A CI log should say why the job failed, though the diff went to a file or a program.
    if (format !== 'text' || output !== undefined) {
      for (const comparison of broken) say(`${titleOf(comparison)}: ${budgetVerdictOf(comparison)}`);
    }
    return broken.length > 0 ? 1 : 0;
  },
});
