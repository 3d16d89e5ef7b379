import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Frame, shortPath } from '../core/source-lines.js';
import { SourceMaps, toPath } from './source-maps.js';

/** The user's frame has been seen 66 deep, and the hooks add frames of their own. */
const MAX_FRAMES = 160;
/** By path, not by `node_modules`: a linked copy of the profiler lies outside it. */
const OWN_FOLDER = path.dirname(path.dirname(path.dirname(fileURLToPath(import.meta.url)))) + path.sep;
const TFJS_PATH =
  /(?:^|[\\/])@tensorflow[\\/+]tfjs|(?:^|[\\/])tfjs-(?:core|layers|converter|data|backend-\w+)[\\/]src[\\/]/;
const DEPENDENCY_PATH = /(?:^|[\\/])node_modules[\\/]/;
/** TF.js's plumbing, which is on every stack and says nothing. */
const PLUMBING =
  /^(?:|tidy|scopedRun|runKernel(?:Func)?|kernelFunc|step|next|fulfilled|__awaiter|trackTensor|makeTensor\w*)$/;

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

/** ts-node keeps its maps to itself, and applies them only when it formats a stack. */
function lineByProgramsFormatter(site: NodeJS.CallSite, file: string): number | null {
  try {
    const text = String(Error.prepareStackTrace?.(new Error(), [site]) ?? '');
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
  readonly #cwd = process.cwd();

  capture(): Frame[] {
    const frames: Frame[] = [];
    for (const site of callSites()) {
      const script = site.getFileName();
      const known = script ? this.#framesOf(script) : null;
      if (!script || !known) continue;
      const position = site.getPosition();
      let frame = known.get(position);
      if (frame === undefined) {
        frame = this.#describe(site, script);
        known.set(position, frame);
      }
      if (frame) frames.push(frame);
    }
    return frames;
  }

  #framesOf(script: string): Map<number, Frame | null> | null {
    let known = this.#scripts.get(script);
    if (known === undefined) {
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
    const ran = { file: toPath(script), line: site.getLineNumber() ?? 0 };
    // TF.js's own maps are many megabytes, and nobody fixes a line there.
    const mapped =
      this.#ownerOf(ran.file) === 'tfjs'
        ? ran
        : this.#maps.original({ file: script, line: ran.line, column: site.getColumnNumber() ?? 1 });
    const { file, line } = mapped ?? { ...ran, line: lineByProgramsFormatter(site, ran.file) ?? ran.line };
    const owner = this.#ownerOf(file);
    const functionName = site.getFunctionName() ?? '';
    if (owner === 'tfjs' && PLUMBING.test(functionName.slice(functionName.lastIndexOf('.') + 1))) return null;
    return { file, line, functionName, owner };
  }
}
