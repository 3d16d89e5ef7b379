import { existsSync } from 'node:fs';
import { type Frame, shortPath } from '../../core/source-lines.js';
import { rawStack, type StackSource } from '../../tracker/stacks/stack-reader.js';
import { mainRealm } from '../load.js';
import { OWN_FOLDER } from '../package-paths.js';
import { SourceMaps, toPath } from './source-maps.js';

const TFJS_PATH =
  /(?:^|[\\/])@tensorflow[\\/+]tfjs|(?:^|[\\/])tfjs-(?:core|layers|converter|data|backend-\w+)[\\/]src[\\/]/;
const DEPENDENCY_PATH = /(?:^|[\\/])node_modules[\\/]/;
/** A column beyond this is in minified code, where a line says nothing. */
const MINIFIED_COLUMN = 500;

export function isUsersFile(file: string): boolean {
  return !DEPENDENCY_PATH.test(file) && !file.startsWith(OWN_FOLDER);
}

/** ts-node, Jest and Vitest keep their maps to themselves, and apply them only when they format a stack. */
function lineByProgramsFormatter(site: NodeJS.CallSite, file: string): number | null {
  try {
    // Node, too, falls back to the main realm's formatter for an error from a `vm` context.
    const format = Error.prepareStackTrace ?? mainRealm.Error.prepareStackTrace;
    const text = String(format?.(new Error(), [site]) ?? '');
    const at = text.lastIndexOf(`${file}:`);
    return (at !== -1 && Number.parseInt(text.slice(at + file.length + 1), 10)) || null;
  } catch {
    return null;
  }
}

/** Node's call stacks, and whose each script is. */
export class NodeStacks implements StackSource<NodeJS.CallSite> {
  readonly #maps = new SourceMaps();
  readonly #leftOut = new Map<string, boolean>();
  readonly #cwd = process.cwd();

  sites(): NodeJS.CallSite[] {
    const stack = rawStack();
    return Array.isArray(stack) ? stack : [];
  }

  scriptOf(site: NodeJS.CallSite): string | null {
    const script = site.getFileName();
    if (!script) return null;
    let isLeftOut = this.#leftOut.get(script);
    if (isLeftOut === undefined) {
      // The profiler's own frames are told by their folder, since a linked copy lies outside `node_modules`.
      isLeftOut = script.startsWith('node:') || toPath(script).startsWith(OWN_FOLDER);
      this.#leftOut.set(script, isLeftOut);
    }
    return isLeftOut ? null : script;
  }

  positionOf(site: NodeJS.CallSite): number {
    return site.getPosition();
  }

  describe(site: NodeJS.CallSite, script: string): Frame {
    const { file, line, owner } = this.#locate(site, script);
    return { file, line, functionName: site.getFunctionName() ?? '', owner };
  }

  /** Under a function that a promise has resumed lies nothing, an awaiter, or Node's queue. */
  resumes(caller: NodeJS.CallSite | undefined): boolean {
    return !caller || caller.isAsync() || caller.getFileName() === 'node:internal/process/task_queues';
  }

  #ownerOf(file: string): Frame['owner'] {
    if (TFJS_PATH.test(file)) return 'tfjs';
    return DEPENDENCY_PATH.test(shortPath(file, this.#cwd)) ? 'dependency' : 'user';
  }

  #locate(site: NodeJS.CallSite, script: string): Omit<Frame, 'functionName'> {
    const file = toPath(script);
    const ran = { file, line: site.getLineNumber() ?? 0, owner: this.#ownerOf(file) };
    // TF.js's own maps are many megabytes, and nobody fixes a line there.
    if (ran.owner === 'tfjs') return ran;
    const column = site.getColumnNumber() ?? 1;
    const mapped = this.#maps.original({ file: script, line: ran.line, column });
    if (!mapped) return { ...ran, line: lineByProgramsFormatter(site, file) ?? ran.line };
    const owner = this.#ownerOf(mapped.file);
    if (ran.owner === 'user' || owner === 'tfjs') return { ...mapped, owner };
    // A package's map may name sources that it does not ship, or that lie outside it.
    return column > MINIFIED_COLUMN || existsSync(mapped.file) ? { ...mapped, owner: 'dependency' } : ran;
  }
}
