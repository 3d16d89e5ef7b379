// The last guard of a dry run, on Linux: a Node that has started without it is killed long before TF.js has loaded.
import { readFileSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import { attempt } from '../../probes/attempt.js';
import { killTree, processTree } from '../launch/process-tree.js';

const POLL_MS = 20;
const RUNTIME = /^(node(js)?[\d.-]*|bun|deno)$/;

/** The command line of a JavaScript runtime whose environment lacks one of `marks`. */
function strayCommand(pid: number, marks: string[]): string | null {
  const runtime = path.basename(readlinkSync(`/proc/${pid}/exe`));
  if (!RUNTIME.test(runtime)) return null;
  const environ = readFileSync(`/proc/${pid}/environ`, 'utf8');
  if (runtime.startsWith('node') && marks.every((mark) => environ.includes(mark))) return null;
  return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim() || null;
}

/** Kills the whole program when one of its processes strays, and says which. Returns a function that ends the watch. */
export function watchForStrays(programPid: number, marks: string[], onStray: (command: string) => void): () => void {
  let suspects: number[] = [];
  const timer = setInterval(() => {
    const pids = processTree(programPid);
    const commands = new Map(pids.map((pid) => [pid, attempt(() => strayCommand(pid, marks))]));
    // A process that is starting or ending shows no environment for a moment, so it takes two sightings.
    const command = suspects.map((pid) => commands.get(pid)).find(Boolean);
    suspects = pids.filter((pid) => commands.get(pid));
    if (!command) return;
    clearInterval(timer);
    killTree(programPid, 'SIGKILL');
    onStray(command);
  }, POLL_MS);
  return () => clearInterval(timer);
}
