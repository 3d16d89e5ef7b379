import { readFileSync } from 'node:fs';
import path from 'node:path';
import { attempt } from './attempt.js';

/** The control group whose limit binds this process. Each figure is null where the kernel gives none. */
export interface Cgroup {
  limitBytes: number | null;
  /** This includes the page cache, which the kernel frees before it kills a process. */
  usedBytes(): number | null;
  peakBytes(): number | null;
  /** How many of its processes the kernel has killed for memory. */
  kills(): number | null;
}

const V1 = {
  limit: 'memory.limit_in_bytes',
  used: 'memory.usage_in_bytes',
  peak: 'memory.max_usage_in_bytes',
  events: 'memory.oom_control',
};
const V2 = { limit: 'memory.max', used: 'memory.current', peak: 'memory.peak', events: 'memory.events' };

/** The first number that `pattern` captures in a file of /proc or /sys. */
export function numberIn(file: string, pattern = /^(\d+)$/m): number | null {
  const digits = attempt(() => pattern.exec(readFileSync(file, 'utf8'))?.[1]);
  // Version 1 spells "no limit" as nearly 2^63.
  return digits && Number.isSafeInteger(Number(digits)) ? Number(digits) : null;
}

function linesOf(file: string): string[] {
  return attempt(() => readFileSync(file, 'utf8').split('\n')) ?? [];
}

/** This process's group and its ancestors, innermost first. */
function groupDirs(root: string, isV1: boolean): string[] {
  const pattern = isV1 ? /^\d+:(?:[^:]*,)?memory(?:,[^:]*)?:(.*)$/ : /^0::(.*)$/;
  const [group] = linesOf(path.join(root, 'proc/self/cgroup')).flatMap((line) => pattern.exec(line)?.[1] ?? []);
  const type = isV1 ? / - cgroup \S+ (?:\S*,)?memory(?:,|$)/ : / - cgroup2 /;
  const mount = linesOf(path.join(root, 'proc/self/mountinfo')).find((line) => type.test(line));
  const [, , , mounted, mountPoint] = mount?.split(' ') ?? [];
  if (group === undefined || !mounted || !mountPoint) return [];
  // A container mounts its own group, and may still see its full name.
  const below = path.posix.relative(mounted, group).split('/');
  const names = below[0] === '..' || below[0] === '' ? [] : below;
  return [...names, ''].map((_, up) => path.join(root, mountPoint, ...names.slice(0, names.length - up)));
}

/** `root` is where /proc and /sys lie. */
export function findCgroup(root: string): Cgroup | null {
  const v1Dirs = groupDirs(root, true);
  const [files, dirs] = v1Dirs.length > 0 ? [V1, v1Dirs] : [V2, groupDirs(root, false)];
  const [own] = dirs;
  if (own === undefined) return null;
  let binding = own;
  let limitBytes: number | null = null;
  for (const dir of dirs) {
    const limit = numberIn(path.join(dir, files.limit));
    if (limit !== null && limit < (limitBytes ?? Infinity)) [binding, limitBytes] = [dir, limit];
  }
  const killsIn = (dir: string): number | null => numberIn(path.join(dir, files.events), /^oom_kill (\d+)$/m);
  return {
    limitBytes,
    usedBytes: () => numberIn(path.join(binding, files.used)),
    peakBytes: () => numberIn(path.join(binding, files.peak)),
    kills: () => killsIn(own) ?? killsIn(binding),
  };
}
