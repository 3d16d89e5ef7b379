import { gzipSync } from 'node:zlib';
import { renderPprof } from '../../reporters/exports/pprof.js';
import { renderProfileHtml } from '../../reporters/html/profile-page.js';
import { renderSnapshotText } from '../../reporters/memprofile/memprofile.js';
import { describeBudget } from '../../reporters/summary/budget.js';
import { renderReportJson } from '../../reporters/summary/report-json.js';
import { renderSummary } from '../../reporters/summary/summary.js';
import type { Width } from '../../reporters/text/fit.js';
import { terminalTable } from '../../reporters/text/table.js';
import { renderByCategory } from '../../reporters/views/by-category.js';
import { renderByLayer } from '../../reporters/views/by-layer.js';
import { renderByLine } from '../../reporters/views/by-line.js';
import { renderByPhase } from '../../reporters/views/by-phase.js';
import { InputError, messageOf } from '../core/input-error.js';
import { type BudgetCheck, checkPeak, checkRss } from '../core/peak-budget.js';
import { type Profile, selectSnapshot } from '../core/profile.js';
import type { Snapshot } from '../core/snapshot.js';
import { parseSize } from '../core/units.js';
import { categoryView } from '../core/views/by-category.js';
import { LAYER_ORDERS, type LayerOrder, layerView } from '../core/views/by-layer.js';
import { lineView } from '../core/views/by-line.js';
import { phaseView } from '../core/views/by-phase.js';
import { fileOf } from '../node/input/open-profile.js';
import { readSourceFiles } from '../node/input/source-files.js';
import { profilesAt } from '../node/input/targets.js';
import { readPageAssets } from '../node/output/page-assets.js';
import { say } from '../node/say.js';
import { defineCommand, textOption } from './command.js';
import { outputOptions, tableWidth, writeOutput } from './output.js';
import { refuseToOverwrite } from './overwrite-check.js';
import { openProfileWithProgress } from './progress.js';

const BY = ['tensor', 'category', 'layer', 'line', 'phase'] as const;

/** The fields that a view adds to the JSON, and its text. */
type View = (
  profile: Profile,
  snapshot: Snapshot,
  order?: LayerOrder,
) => { fields: object; text(width: Width): string };

const VIEWS: Record<(typeof BY)[number], View> = {
  tensor: (profile, snapshot) => ({
    fields: {},
    text: (width) =>
      (profile.recording ? `${renderSummary(profile, terminalTable(width))}\n` : '') +
      renderSnapshotText(profile, snapshot, width),
  }),
  category(profile, snapshot) {
    const byCategory = categoryView(snapshot);
    return { fields: { byCategory }, text: () => renderByCategory(profile, snapshot, byCategory) };
  },
  layer(profile, snapshot, order) {
    const byLayer = layerView(profile, snapshot, order);
    return { fields: { byLayer }, text: (width) => renderByLayer(profile, snapshot, byLayer, width) };
  },
  line(profile, snapshot) {
    const byLine = lineView(profile, snapshot);
    const files = byLine.lines.map(({ file }) => file);
    return {
      fields: { byLine },
      text: (width) =>
        renderByLine(profile, snapshot, byLine, readSourceFiles(files, profile.recording?.run.startedAt), width),
    };
  },
  phase(profile) {
    const byPhase = phaseView(profile);
    return { fields: { byPhase }, text: (width) => renderByPhase(profile, byPhase, width) };
  },
};

function sizeOption(flag: string, text: string | undefined): number | null {
  try {
    return text === undefined ? null : parseSize(text);
  } catch (error) {
    throw new InputError(`--${flag}: ${messageOf(error)}`);
  }
}

/** A limit holds for each process of a run, and not only for the one that the report shows. */
function everyProcess(target: string, shown: Profile): Profile[] {
  return profilesAt(target).map((file) => (file === fileOf(target) ? shown : openProfileWithProgress(file)));
}

function highestOf(checks: BudgetCheck[]): BudgetCheck[] {
  return checks.sort((a, b) => b.bytes - a.bytes).slice(0, 1);
}

export default defineCommand({
  usage: ['report PATH [OPTIONS]'],
  options: {
    snapshot: textOption('initial, forward, backward, peak, last, exit, step:N, a label, or a position from 1'),
    by: { choices: BY, default: BY[0], requiresArg: true, describe: 'What to list, in text and JSON' },
    sort: {
      choices: LAYER_ORDERS,
      requiresArg: true,
      describe: 'The order of --by layer: as they run, or largest first',
    },
    'max-peak': textOption('Exit 1 if the tensors peaked above this size, such as 2GiB'),
    'max-rss': textOption("Exit 1 if the process's resident memory peaked above this size"),
    ...outputOptions('text', 'json', 'html', 'pprof'),
  },
  run({ snapshot: selector, by, sort, format, output, ...limits }, { words: [target, ...extra] }) {
    if (target === undefined || extra.length > 0) {
      throw new InputError('report takes one PATH: an output folder, a capture or a memprofile.txt');
    }
    if (format === 'pprof' && output === undefined && process.stdout.isTTY) {
      throw new InputError('the pprof format is binary. Name a file with --output, such as memory.pb.gz');
    }
    if (sort !== undefined && by !== 'layer') throw new InputError('--sort orders the layers, so it needs --by layer');
    const maxPeak = sizeOption('max-peak', limits['max-peak']);
    const maxRss = sizeOption('max-rss', limits['max-rss']);
    refuseToOverwrite(output, [target]);
    const profile = openProfileWithProgress(target, { wanted: selector === undefined ? [] : [selector] });
    const snapshot = selectSnapshot(profile, selector);
    const processes = maxPeak === null && maxRss === null ? [] : everyProcess(target, profile);
    const checks = [
      maxPeak === null ? [] : highestOf(processes.map((one) => checkPeak(one, maxPeak))),
      maxRss === null ? [] : highestOf(processes.map((one) => checkRss(one, maxRss))),
    ].flat();
    const renderers = {
      text: () => VIEWS[by](profile, snapshot, sort).text(tableWidth(output)),
      json: () => renderReportJson(profile, snapshot, VIEWS[by](profile, snapshot, sort).fields),
      html: () => renderProfileHtml(profile, selector === undefined ? null : snapshot, readPageAssets()),
      pprof: () => gzipSync(renderPprof(profile, snapshot)),
    };
    writeOutput(renderers[format](), output);
    if (format !== 'json') for (const warning of profile.warnings) say(`warning: ${warning}`);
    for (const check of checks) say(describeBudget(check));
    return checks.some(({ isOver }) => isOver) ? 1 : 0;
  },
});
