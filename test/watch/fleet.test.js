// Three real servers under concurrent requests, watched by a real Prometheus with the manual's rules.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { prometheusBin } from '../../scripts/test-tools/prometheus.mjs';
import { fixtures, native, project, root } from '../support/programs.js';
import { ask, eventually, metricsOf, start, startCli, startWatch } from './watching.js';

const prometheus = path.join(prometheusBin, 'prometheus');
const skip = native.skip || (!existsSync(prometheus) && 'Prometheus is not set up');
const SOURCE = readFileSync(path.join(fixtures, 'server.cjs'), 'utf8');
const LINE = SOURCE.split('\n').findIndex((line) => line.includes('model.predict')) + 1;
const ANSWER_BYTES = 1024 * 4;
const CLIENTS = 4;

/** The leaking server is watched from outside, and the others by `run --watch`. */
async function startServer(dir, mode) {
  const own = mode === 'leak' ? [] : ['--watch'];
  const run = startCli(['run', ...own, '--output-dir', mode, 'server.cjs', mode], { cwd: dir });
  const [, port] = await run.says('stdout', /^(\d+)\n$/);
  const watch = mode === 'leak' ? await startWatch(path.join(dir, mode)) : run;
  const url = watch.url ?? (await run.says('stderr', /watching at (\S+)\n/))[1];
  return { mode, run, watch, url, port, requests: 0 };
}

/** Prometheus does not say which port it took when it is given 0. */
async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function startPrometheus(dir, servers) {
  const manual = readFileSync(path.join(root, 'docs', 'watch.md'), 'utf8');
  writeFileSync(path.join(dir, 'rules.yml'), /```yaml\n(# rules\.yml\n[^`]+)```/.exec(manual)[1]);
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ['rules.yml'],
    scrape_configs: servers.map(({ mode, url }) => ({
      job_name: mode,
      static_configs: [{ targets: [new URL(url).host] }],
    })),
  };
  writeFileSync(path.join(dir, 'prometheus.yml'), JSON.stringify(config));
  const port = await freePort();
  const running = start(prometheus, [`--web.listen-address=127.0.0.1:${port}`], { cwd: dir });
  await running.says('stderr', /Server is ready/);
  return async (route) => JSON.parse((await ask(`http://127.0.0.1:${port}/api/v1/${route}`)).body).data;
}

test("Prometheus's alert fires for the server that leaks, and not for a clean one or a cache that is filling", {
  skip,
}, async (t) => {
  const dir = project({ 'server.cjs': SOURCE });
  const servers = await Promise.all(['leak', 'clean', 'cache'].map((mode) => startServer(dir, mode)));
  const [leak, clean, cache] = servers;
  const api = await startPrometheus(dir, servers);
  const query = async (expression) => (await api(`query?query=${encodeURIComponent(expression)}`)).result;

  // Each round asks all three alike, so the other two have had every chance to be accused.
  const round = (server) =>
    Array.from({ length: CLIENTS }, () => ask(`http://127.0.0.1:${server.port}/${server.requests++}`));
  let isLoading = true;
  const load = (async () => {
    while (isLoading) await Promise.all(servers.flatMap(round));
  })();
  let alerts;
  try {
    await leak.watch.says('stderr', new RegExp(`leak at ~?server\\.cjs:${LINE}: .* a second, about .* left`));
    alerts = await eventually(async () => (await api('alerts')).alerts.find(({ state }) => state === 'firing'));
    await eventually(async () => (await query('tfjs_memlab_growing_bytes{job="cache"}')).length > 0);
  } finally {
    isLoading = false;
    await load;
  }
  const file = path.join(dir, 'server.cjs');
  assert.deepEqual(alerts.labels, {
    alertname: 'TensorLeak',
    job: 'leak',
    instance: new URL(leak.url).host,
    file,
    line: String(LINE),
  });
  assert.match(alerts.annotations.summary, new RegExp(`server\\.cjs:${LINE} has leaked [\\d.]+[kM]iB$`));

  await t.test('the figures come to what the requests left, and only one server was ever accused', async () => {
    const { requests } = leak;
    await eventually(async () => (await query(`tfjs_memlab_steps_total == ${requests}`)).length === servers.length);
    const leaked = `leaked_bytes{file="${file}",line="${LINE}"}`;
    await eventually(async () => (await metricsOf(leak.url))[leaked] === requests * ANSWER_BYTES);
    const held = (metrics) => metrics['tensor_bytes{device="cpu",category="anonymous"}'];
    const [leaking, cleaning, caching] = await Promise.all(servers.map(({ url }) => metricsOf(url)));
    assert.deepEqual([leaking, cleaning, caching].map(held), [requests * ANSWER_BYTES, 0, requests * ANSWER_BYTES]);
    assert.equal(cleaning['tensor_bytes{device="cpu",category="parameter"}'], 17 * ANSWER_BYTES);
    assert.ok(
      leaking.peak_tensor_bytes > held(leaking) &&
        leaking['allocated_bytes{device="cpu"}'] > 0 &&
        leaking.seconds_left > 0,
    );
    const accused = await query('count by (job) (count_over_time(tfjs_memlab_leaked_bytes[1h]))');
    assert.deepEqual(
      accused.map(({ metric }) => metric.job),
      ['leak'],
    );
    assert.deepEqual(
      (await api('alerts')).alerts.filter(({ state }) => state === 'firing').map(({ labels }) => labels.job),
      ['leak'],
    );
  });

  await t.test('each page has its verdict while the program runs', async () => {
    const verdict = async ({ url }) => /id="leaks">(.*?)<\/section>/s.exec((await ask(url)).body)[1];
    assert.match(
      await verdict(leak),
      new RegExp(`This run leaks.*Leak at server\\.cjs:${LINE}.* a second, about .* left at that rate`, 's'),
    );
    assert.match(await verdict(clean), /^<h2>No leak found so far/);
    assert.match(await verdict(cache), /^<h2>No leak found so far.*Growing at server\.cjs/s);
    for (const { watch } of [clean, cache]) assert.doesNotMatch(watch.output.stderr, /leak/);
  });

  await t.test('watch outlives its program, and run --watch ends as its program does', async () => {
    await leak.run.stop();
    const last = await eventually(async () => {
      const metrics = await metricsOf(leak.url);
      return metrics['processes{state="ended"}'] === 1 && metrics;
    });
    assert.deepEqual([last.steps_total, last.seconds_left], [leak.requests, undefined]);
    assert.deepEqual(await clean.run.stop(), await leak.run.closed);
    await assert.rejects(ask(clean.url), { code: 'ECONNREFUSED' });
  });
});
