// Evidence of why a process died, for deaths that leave it no time to write any.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { isMainThread } from 'node:worker_threads';
import type { DeathRecord } from '../core/records.js';
import { attempt } from './attempt.js';
import type { Gauges } from './gauges.js';
import { HostMemory } from './host-memory.js';

const DIR_VARIABLE = 'TFJS_MEMLAB_FATAL_DIR';
const DEFAULT_SETTINGS = {
  filename: '',
  directory: '',
  reportOnFatalError: false,
  reportOnSignal: false,
  reportOnUncaughtException: false,
};

interface NodeReport {
  header: { event: string };
  javascriptHeap: { usedMemory: number; memoryLimit: number };
}

/**
 * In the profiled process: has Node write its report on a fatal error, where a launcher waits to read it. A program
 * that has set up Node's reports for itself is left alone.
 */
export function reportFatalErrors(): void {
  const dir = process.env[DIR_VARIABLE];
  const { report } = process;
  if (!dir || !isMainThread || !report) return;
  const { filename, directory, reportOnFatalError, reportOnSignal, reportOnUncaughtException } = report;
  if (filename || directory || reportOnFatalError || reportOnSignal || reportOnUncaughtException) return;
  report.reportOnFatalError = true;
  report.filename = path.join(dir, `${process.pid}.json`);
}

/**
 * Node has one file name for all its reports, and ours lies in a folder that is removed. So it is set aside while the
 * program writes a report, and given up once the program changes a setting. The program reads the defaults meanwhile.
 */
export function keepOwnReports(): void {
  const dir = process.env[DIR_VARIABLE];
  const { report } = process;
  if (!dir || !report) return;
  const real: NodeJS.ProcessReport = Object.create(null, Object.getOwnPropertyDescriptors(report));
  const isOurs = (): boolean => real.filename.startsWith(dir);
  for (const [name, unset] of Object.entries(DEFAULT_SETTINGS)) {
    Reflect.defineProperty(report, name, {
      get: () => (isOurs() ? unset : Reflect.get(real, name)),
      set(value) {
        if (isOurs()) Object.assign(real, DEFAULT_SETTINGS);
        Reflect.set(real, name, value);
      },
    });
  }
  const writeReport = new Proxy(real.writeReport, {
    apply(write, self, args) {
      if (!isOurs()) return Reflect.apply(write, self, args);
      const { filename } = real;
      real.filename = '';
      try {
        return Reflect.apply(write, self, args);
      } finally {
        real.filename = filename;
      }
    },
  });
  Reflect.set(report, 'writeReport', writeReport);
}

function fullHeapIn(file: string): DeathRecord['fullHeap'] {
  const { header, javascriptHeap } = JSON.parse(readFileSync(file, 'utf8')) as NodeReport;
  const { usedMemory: usedBytes, memoryLimit: limitBytes } = javascriptHeap;
  const isFull = header.event.includes('JavaScript heap out of memory');
  return isFull && Number.isInteger(usedBytes) && Number.isInteger(limitBytes) ? { usedBytes, limitBytes } : null;
}

/** In the launcher: made before the program starts, and closed once its reports are written. */
export class DeathWatch {
  /** Node's reports hold the environment, so they go to a private folder that is then removed. */
  readonly #dir = attempt(() => mkdtempSync(path.join(tmpdir(), 'tfjs-memlab-')));
  /** For the program's environment. */
  readonly env: Record<string, string> = this.#dir ? { [DIR_VARIABLE]: this.#dir } : {};

  evidence(pid: number): DeathRecord {
    const dir = this.#dir;
    const host = new HostMemory();
    const reading: Gauges = {};
    host.addLimits(reading);
    host.addUse(reading);
    return { type: 'death', fullHeap: dir ? attempt(() => fullHeapIn(path.join(dir, `${pid}.json`))) : null, reading };
  }

  close(): void {
    const dir = this.#dir;
    if (dir) attempt(() => rmSync(dir, { recursive: true, force: true }));
  }
}
