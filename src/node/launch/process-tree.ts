import { readdirSync, readFileSync } from 'node:fs';
import { attempt } from '../../probes/attempt.js';

function childrenOf(pid: number): number[] {
  const threads = attempt(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  const lists = threads.map((thread) => attempt(() => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8')));
  return (lists.join(' ').match(/\d+/g) ?? []).map(Number);
}

/** A process and all below it. Where there is no /proc, the process alone. */
export function processTree(pid: number): number[] {
  return [pid, ...childrenOf(pid).flatMap(processTree)];
}

export function killTree(pid: number, signal: NodeJS.Signals): void {
  for (const member of processTree(pid)) attempt(() => process.kill(member, signal));
}
