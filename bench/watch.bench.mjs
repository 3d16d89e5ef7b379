// How soon a running server's leak shows, and how fast its capture grows, before and after thinning.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { formatBytes } from '../dist/src/core/units.js';
import { CaptureDecoder } from '../dist/src/formats/capture-decoder.js';
import { CaptureEncoder } from '../dist/src/formats/capture-encoder.js';
import { BATCH_MS, CaptureThinner } from '../dist/src/formats/capture-thinner.js';
import { fixtures } from '../scripts/shell.mjs';
import { cliPath, newFolder } from './support/measure.mjs';

const SECONDS = 60;
const DAY_MS = 86_400_000;

/**
 * The bytes a day that the capture's second half took, and that it would take thinned. A capture is long by the time it is
 * thinned, and a leak then no longer adds 1% in a batch, so the second half is written as one batch.
 */
function dailyGrowthOf(capture) {
  const [decoder, encoder] = [new CaptureDecoder(), new CaptureEncoder()];
  const lines = readFileSync(capture, 'utf8').trimEnd().split('\n').slice(1, -2);
  const halves = [lines.slice(0, lines.length >> 1), lines.slice(lines.length >> 1)];
  let batchBytes = 0;
  const thinner = new CaptureThinner((record) => {
    batchBytes += encoder.encode(record).length;
  });
  const [middleMs, endMs] = halves.map((half) => {
    const records = half.flatMap((line) => decoder.decode(line) ?? []);
    const { timeMs } = records.findLast(({ type }) => type === 'point');
    // Memory is sampled ever more rarely, so a long run has next to none of these.
    for (const record of records) if (record.type !== 'memory') thinner.add(record);
    batchBytes = 0;
    thinner.writeIfDue(timeMs);
    return timeMs;
  });
  return [(halves[1].join('\n').length * DAY_MS) / (endMs - middleMs), (batchBytes * DAY_MS) / BATCH_MS];
}

async function serve(mode, read, perSecond) {
  const out = newFolder();
  const args = [cliPath, 'run', '--watch', '--output-dir', out, path.join(fixtures, 'server.cjs'), mode, read];
  const server = spawn(process.execPath, args, { env: { ...process.env, TF_CPP_MIN_LOG_LEVEL: '3' } });
  const port = Number(String((await once(server.stdout, 'data'))[0]));
  const startMs = performance.now();
  const shown = {};
  server.stderr.on('data', (text) => {
    for (const [, word] of String(text).matchAll(/memlab: (growing|leak) at/g))
      shown[word] ??= `${((performance.now() - startMs) / 1000).toFixed(1)} s`;
  });
  let requests = 0;
  for (; performance.now() - startMs < 1000 * SECONDS; requests++) {
    await (await fetch(`http://127.0.0.1:${port}/${requests}`)).text();
    const waitMs = startMs + (1000 * requests) / perSecond - performance.now();
    if (waitMs > 0) await setTimeout(waitMs);
  }
  server.kill();
  await once(server, 'close');
  const [whole, thinned] = dailyGrowthOf(path.join(out, 'memprofile.capture')).map(formatBytes);
  const daily = `${whole} a day, thinned ${thinned}`;
  const verdict = `growing after ${shown.growing ?? '-'}, leak after ${shown.leak ?? '-'}`;
  console.log(`  ${mode} by ${read}(), ${Math.round(requests / SECONDS)} requests a second: ${verdict}; ${daily}`);
}

for (const perSecond of [5, 50, 500]) {
  await Promise.all([
    serve('leak', 'data', perSecond),
    serve('leak', 'dataSync', perSecond),
    serve('clean', 'data', perSecond),
  ]);
}
