import { existsSync } from 'node:fs';
import { type Frame, shortPath } from '../../core/source-lines.js';
import { mainRealm } from '../load.js';
import { OWN_FOLDER } from '../package-paths.js';
import { SourceMaps, toPath } from './source-maps.js';

/** The user's frame has been found 66 frames down a stack, and the hooks add frames of their own. */
const MAX_FRAMES = 160;
const TFJS_PATH =
  /(?:^|[\\/])@tensorflow[\\/+]tfjs|(?:^|[\\/])tfjs-(?:core|layers|converter|data|backend-\w+)[\\/]src[\\/]/;
const DEPENDENCY_PATH = /(?:^|[\\/])node_modules[\\/]/;
/** TF.js's plumbing, which is on every stack and says nothing. */
const PLUMBING =
  /^(?:|tidy|scopedRun|runKernel(?:Func)?|kernelFunc|step|next|fulfilled|__awaiter|trackTensor|makeTensor\w*)$/;
/** A column beyond this is in minified code, where a line says nothing. */
const MINIFIED_COLUMN = 500;

export function isUsersFile(file: string): boolean {
  return !DEPENDENCY_PATH.test(file) && !file.startsWith(OWN_FOLDER);
}

/** Whether `site` is what lies under a function that a promise has resumed: nothing, an awaiter, or Node's queue. */
function isResumedBy(site: NodeJS.CallSite | undefined): boolean {
  return !site || site.isAsync() || site.getFileName() === 'node:internal/process/task_queues';
}

const keepCallSites = (_error: Error, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites;

function callSites(): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  try {
    Error.prepareStackTrace = keepCallSites;
    Error.stackTraceLimit = MAX_FRAMES;
    Error.captureStackTrace(holder, callSites);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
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

/** Reads call stacks. It keeps no call site, since one holds its function's receiver, and that may hold tensors. */
export class StackReader {
  readonly #maps = new SourceMaps();
  /** By script and position. A null script or frame is one that is left out. */
  readonly #scripts = new Map<string, Map<number, Frame | null> | null>();
  readonly #asyncFrames = new WeakSet<Frame>();
  readonly #cwd = process.cwd();
  /** Whether the latest stack began in TF.js, even if with a frame that was left out. */
  beganInTfjs = false;

  isAsyncFunction(frame: Frame): boolean {
    return this.#asyncFrames.has(frame);
  }

  capture(): Frame[] {
    const frames: Frame[] = [];
    const sites = callSites();
    let hasBegun = false;
    let hasLeftTfjs = false;
    this.beganInTfjs = false;
    for (let at = 0; at < sites.length; at++) {
      const site = sites[at];
      const script = site?.getFileName();
      const known = script ? this.#framesOf(script) : null;
      if (!site || !script || !known) continue;
      const position = site.getPosition();
      let frame = known.get(position);
      if (frame === undefined) {
        frame = this.#describe(site, script);
        known.set(position, frame);
      }
      if (!hasBegun) this.beganInTfjs = !frame || frame.owner === 'tfjs';
      hasBegun = true;
      if (!frame) continue;
      frames.push(frame);
      if (hasLeftTfjs || frame.owner === 'tfjs') continue;
      hasLeftTfjs = true;
      if (isResumedBy(sites[at + 1])) this.#asyncFrames.add(frame);
    }
    return frames;
  }

  #framesOf(script: string): Map<number, Frame | null> | null {
    let known = this.#scripts.get(script);
    if (known === undefined) {
      // The profiler's own frames are told by their folder, since a linked copy lies outside `node_modules`.
      known = script.startsWith('node:') || toPath(script).startsWith(OWN_FOLDER) ? null : new Map();
      this.#scripts.set(script, known);
    }
    return known;
  }

  #ownerOf(file: string): Frame['owner'] {
    if (TFJS_PATH.test(file)) return 'tfjs';
    return DEPENDENCY_PATH.test(shortPath(file, this.#cwd)) ? 'dependency' : 'user';
  }

  #describe(site: NodeJS.CallSite, script: string): Frame | null {
    const { file, line, owner } = this.#locate(site, script);
    const functionName = site.getFunctionName() ?? '';
    // Every op's wrapper is the same code under another name, and a frame is known by its position.
    if (owner === 'tfjs' && functionName.endsWith('__op')) return null;
    if (owner === 'tfjs' && PLUMBING.test(functionName.slice(functionName.lastIndexOf('.') + 1))) return null;
    return { file, line, functionName, owner };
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
