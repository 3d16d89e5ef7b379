import { renderSnapshotText } from '../../reporters/memprofile.js';
import { renderReportJson } from '../../reporters/report-json.js';
import { renderSummary } from '../../reporters/summary.js';
import { InputError } from '../core/input-error.js';
import { selectSnapshot } from '../core/profile.js';
import { openProfile } from '../node/open-profile.js';
import { defineCommand } from './command.js';
import { outputOptions, writeOutput } from './output.js';

export default defineCommand({
  usage: ['report PATH [OPTIONS]'],
  options: {
    snapshot: {
      type: 'string',
      requiresArg: true,
      describe: 'initial, forward, backward, peak, last, exit, step:N, a label, or a position from 1',
    },
    ...outputOptions('text', 'json'),
  },
  run(options, { words: [target, ...extra] }) {
    if (target === undefined || extra.length > 0) {
      throw new InputError('report takes one PATH: an output folder, a capture or a memprofile.txt');
    }
    const profile = openProfile(target, { wanted: options.snapshot === undefined ? [] : [options.snapshot] });
    const snapshot = selectSnapshot(profile, options.snapshot);
    const content =
      options.format === 'json'
        ? renderReportJson(profile, snapshot)
        : (profile.recording ? `${renderSummary(profile)}\n` : '') + renderSnapshotText(profile, snapshot);
    writeOutput(content, options.output);
    return 0;
  },
});
