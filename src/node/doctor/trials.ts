// Doctor's trials load native code, which may crash or take the card, so each runs in a child process.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { DeviceInfo, Reading } from '../../core/reading.js';
import { MIB } from '../../core/units.js';

/** What each trial allocates. */
export const KNOWN_BYTES = 256 * MIB;

export interface BindingFacts {
  version: string;
  devices: DeviceInfo[];
  warnings: string[];
  /** Around the known allocation. */
  before: Reading;
  after: Reading;
  convolves: true;
}

export interface DriverFacts {
  missingLibraries: string[];
  /** How far NVML's figures moved, for an allocation through CUDA's driver. Null for one that it withholds. */
  moved: { freeBytes: number | null; ownBytes: number | null };
}

/** The facts that were learnt before the trial ended, and why it went no further. */
export type Trial<Facts> = Partial<Facts> & { error?: string };

const TIMEOUT_MS = 15 * 60_000;

function runTrial<Facts>(name: string, args: string[]): Trial<Facts> {
  const child = fileURLToPath(new URL(`./${name}.js`, import.meta.url));
  const { output, status, signal } = spawnSync(process.execPath, [child, ...args], {
    // A pool that grows is one whose growth NVML can see.
    env: { ...process.env, TF_FORCE_GPU_ALLOW_GROWTH: 'true', TF_CPP_MIN_LOG_LEVEL: '3' },
    stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
    encoding: 'utf8',
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  const told = (output?.[3] ?? '').split('\n').filter(Boolean);
  const end = status === 0 ? {} : { error: `the trial ended with ${signal ?? `exit code ${status}`}` };
  return Object.assign(end, ...told.map((line) => JSON.parse(line)));
}

/** `main` is the main file of tfjs-node or tfjs-node-gpu. */
export function tryBinding(main: string): Trial<BindingFacts> {
  return runTrial('binding-trial', [main]);
}

export function tryDriver(): Trial<DriverFacts> {
  return runTrial('driver-trial', []);
}
