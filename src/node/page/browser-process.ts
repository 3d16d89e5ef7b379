import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { InputError } from '../../core/input-error.js';
import { attempt } from '../../probes/attempt.js';
import { browserFlags } from './browser-flags.js';
import { DevToolsPipe } from './devtools-pipe.js';
import { within } from './within.js';

export interface Browser {
  pipe: DevToolsPipe;
  /** Such as `Chrome/156.0.8078.73`. */
  product: string;
  /** Ends the browser, and removes its profile. */
  close(): Promise<void>;
}

const START_MS = 60_000;
const CLOSE_MS = 3000;
const KEPT_LOG_LENGTH = 4000;

/** The line of a browser's log that is likeliest to say why it did not start, without its prefix of ids and times. */
function reasonIn(log: string): string | undefined {
  const lines = log.split('\n').filter((line) => line.trim() !== '');
  const line = lines.find((line) => /FATAL|DISPLAY|sandbox/.test(line)) ?? lines.at(-1);
  return line?.replace(/^\[.*?\] /, '').slice(0, 400);
}

/** Starts a browser on a blank page, with a profile of its own. Throws an InputError where it does not answer. */
export async function startBrowser(program: string, headed: boolean): Promise<Browser> {
  const profile = mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-browser-'));
  const args = [...browserFlags(headed), '--remote-debugging-pipe', `--user-data-dir=${profile}`, 'about:blank'];
  // In a process group of its own it outlives Ctrl-C, and can hand over the last records. It ends if the pipe closes.
  const hasGroup = process.platform !== 'win32';
  const child = spawn(program, args, { detached: hasGroup, stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'] });
  let log = '';
  child.stderr?.on('data', (chunk) => {
    log = `${log}${chunk}`.slice(-KEPT_LOG_LENGTH);
  });
  child.on('error', (error) => {
    log = error.message;
  });
  const closed = new Promise((resolve) => child.on('close', resolve));
  const pipe = new DevToolsPipe(child.stdio[3] as Writable, child.stdio[4] as Readable);

  const close = async (hasStarted: boolean): Promise<void> => {
    if (hasStarted)
      await within(
        CLOSE_MS,
        pipe.browser.send('Browser.close').then(() => closed),
      );
    // A page in an endless loop can hold the browser up.
    attempt(() => child.pid !== undefined && process.kill(hasGroup ? -child.pid : child.pid, 'SIGKILL'));
    await within(CLOSE_MS, closed);
    for (const stream of child.stdio) stream?.destroy();
    rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  };

  const version = await within(START_MS, pipe.browser.send<{ product: string }>('Browser.getVersion'));
  if (version) return { pipe, product: version.product, close: () => close(true) };
  await close(false);
  throw new InputError(`the browser ${program} did not start: ${reasonIn(log) ?? 'it did not answer as Chrome does'}`);
}
