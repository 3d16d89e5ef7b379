// What the page and the TensorBoard events cost a run of 100,000 steps, beside the cost of its memprofile.txt.

import { scalarEvents } from '../dist/reporters/exports/tensorboard.js';
import { encodeEvents } from '../dist/reporters/exports/tensorboard-records.js';
import { renderProfileHtml } from '../dist/reporters/html/profile-page.js';
import { renderMemprofile } from '../dist/reporters/memprofile/memprofile.js';
import { selectSnapshot } from '../dist/src/core/profile.js';
import { formatBytes } from '../dist/src/core/units.js';
import { readPageAssets } from '../dist/src/node/output/page-assets.js';
import { MadeUpRun } from '../test/support/made-up-runs.js';

const run = new MadeUpRun();
for (let at = 0; at < 1000; at++)
  run.make(`block${at >> 3}_conv${at}/kernel`, 4096, { layer: `block${at >> 3}_conv${at}` });
const leaked = run.make('zeros', 1024);
for (let step = 1; step <= 100_000; step++) {
  run.change(leaked, 1);
  run.point({ passing: 1e9 + (step % 97) * 1e6, allocated: 2e9 });
}
for (const label of ['initial', 'forward', 'backward', 'peak', 'exit']) run.snapshot(label, 100_000, 2e9);
const profile = run.profile();

const outputs = {
  'memprofile.txt': () => renderMemprofile(profile, ''),
  'memprofile.html': () => renderProfileHtml(profile, selectSnapshot(profile), readPageAssets()),
  'TensorBoard events': () => encodeEvents(scalarEvents(profile.recording, 0)),
};
console.log('100,000 steps, 1,000 rows a snapshot. Each is written once, cold, as at the end of a run.');
let baseMs;
for (const [name, render] of Object.entries(outputs)) {
  const start = process.cpuUsage();
  const bytes = Buffer.byteLength(render());
  const { user, system } = process.cpuUsage(start);
  const ms = (user + system) / 1000;
  baseMs ??= ms;
  console.log(
    `${name.padEnd(20)} ${formatBytes(bytes).padStart(11)} ${ms.toFixed(0).padStart(5)} ms of CPU  ${(ms / baseMs).toFixed(2)}x`,
  );
}
