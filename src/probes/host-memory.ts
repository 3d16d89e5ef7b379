import { totalmem } from 'node:os';
import path from 'node:path';
import { type Cgroup, findCgroup, numberIn } from './cgroup.js';
import { type Gauges, setKnown } from './gauges.js';

/** The machine's memory, and the limits that are set on this process. */
export class HostMemory {
  readonly #proc: string;
  readonly #cgroup: Cgroup | null;
  readonly #machineBytes: number;
  readonly #cgroupLimit: number | null;
  readonly #addressLimit: number | null;

  /** `root` is where /proc and /sys lie. */
  constructor(root = '/') {
    this.#proc = path.join(root, 'proc');
    this.#cgroup = findCgroup(root);
    this.#machineBytes = this.#kibibytes('meminfo', 'MemTotal') ?? totalmem();
    const limit = this.#cgroup?.limitBytes ?? Infinity;
    this.#cgroupLimit = limit < this.#machineBytes ? limit : null;
    this.#addressLimit = numberIn(path.join(this.#proc, 'self/limits'), /^Max address space +(\d+)/m);
  }

  /** The most that the process can hold. */
  get limitBytes(): number {
    return Math.min(this.#machineBytes, this.#cgroupLimit ?? Infinity, this.#addressLimit ?? Infinity);
  }

  /** What `ulimit -v` still allows. */
  addressRoom(): number {
    return this.#addressLimit === null ? Infinity : this.#addressLimit - (this.#addressUsed() ?? 0);
  }

  addLimits(reading: Gauges): void {
    setKnown(reading, '', {
      machineTotal: this.#machineBytes,
      cgroupLimit: this.#cgroupLimit,
      cgroupPeak: this.#cgroupLimit && (this.#cgroup?.peakBytes() ?? null),
      addressLimit: this.#addressLimit,
    });
  }

  addUse(reading: Gauges): void {
    setKnown(reading, '', {
      machineFree: this.#kibibytes('meminfo', 'MemAvailable'),
      cgroupUsed: this.#cgroupLimit && (this.#cgroup?.usedBytes() ?? null),
      addressUsed: this.#addressLimit && this.#addressUsed(),
      oomKills: this.#cgroup?.kills() ?? numberIn(path.join(this.#proc, 'vmstat'), /^oom_kill (\d+)$/m),
    });
  }

  /** `getrusage` serves only where there is no /proc, since on Linux a process inherits its parent's peak through it. */
  addResident(reading: Gauges): void {
    setKnown(reading, '', {
      rssPeak: this.#kibibytes('self/status', 'VmHWM') ?? (process.resourceUsage().maxRSS * 1024 || null),
      rssFile: this.#kibibytes('self/status', 'RssFile'),
    });
  }

  #addressUsed(): number | null {
    return this.#kibibytes('self/status', 'VmSize');
  }

  #kibibytes(file: string, field: string): number | null {
    const value = numberIn(path.join(this.#proc, file), new RegExp(`^${field}:\\s+(\\d+) kB`, 'm'));
    return value === null ? null : value * 1024;
  }
}
