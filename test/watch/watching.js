// Starts `watch` and other long-lived commands, and waits for what they should come to say.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import path from 'node:path';
import { after } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { CaptureEncoder } from '../../dist/src/formats/capture-encoder.js';
import { HEADER } from '../../dist/src/formats/capture-format.js';
import { MadeUpRun } from '../support/made-up-runs.js';
import { cliPath, environment } from '../support/programs.js';

const PATIENCE_MS = 180_000;
const started = [];
after(() => Promise.all(started.map(({ stop }) => stop())));

/** Returns the first truthy result of `look`. */
export async function eventually(look, what = String(look)) {
  for (const giveUpAt = Date.now() + PATIENCE_MS; Date.now() < giveUpAt; await setTimeout(100)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`It never came to pass: ${what}`);
}

export function start(command, args, options) {
  const child = spawn(command, args, { env: environment(), ...options });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (output[name] += text));
  const closed = once(child, 'close');
  const running = {
    child,
    output,
    closed,
    says: (name, pattern) =>
      eventually(() => {
        const match = pattern.exec(output[name]);
        if (!match && child.exitCode !== null && child[name].closed) throw new Error(`It ended: ${output.stderr}`);
        return match;
      }, `${pattern} in ${name}`),
    stop() {
      child.kill();
      return closed;
    },
  };
  started.push(running);
  return running;
}

export const startCli = (args, options) => start(process.execPath, [cliPath, ...args], options);

export async function startWatch(folder, ...args) {
  const watch = startCli(['watch', '--port', '0', ...args, folder]);
  const [, url] = await watch.says('stdout', /^(http:\S+)\n$/);
  return { ...watch, url };
}

/** Unlike `fetch`, it sends the path and the Host as they are given. */
export async function ask(url, options) {
  const [response] = await once(request(url, { agent: false, ...options }).end(), 'response');
  return {
    status: response.statusCode,
    headers: response.headers,
    body: (await response.setEncoding('utf8').toArray()).join(''),
  };
}

/** Each series' value, under its name and labels without the common prefix. */
export async function metricsOf(url) {
  const { body } = await ask(`${url}metrics`);
  return Object.fromEntries(
    [...body.matchAll(/^tfjs_memlab_(.+) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]),
  );
}

/** A made-up process that writes its capture in `dir` as it goes. It has this process's pid, so it counts as running. */
export function writingRun(dir, run = {}) {
  const file = path.join(dir, 'memprofile.capture');
  const encoder = new CaptureEncoder();
  mkdirSync(dir, { recursive: true });
  writeFileSync(file, `${HEADER}\n`);
  const sink = { add: (record) => writeFileSync(file, encoder.encode(record), { flag: 'a' }) };
  return Object.assign(new MadeUpRun({ sink, run: { pid: process.pid, ...run } }), { file });
}
