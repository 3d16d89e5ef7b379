import type { Frame } from '../../core/source-lines.js';

/** The part of V8's CallSite that is used. Another engine's stacks are parsed into the same shape. */
export interface CallSite {
  getFunctionName(): string | null;
  getLineNumber(): number | null;
  getColumnNumber(): number | null;
}

/** What a platform knows of its stacks and its scripts. */
export interface StackSource<Site extends CallSite> {
  /** The current stack, innermost first. */
  sites(): Site[];
  /** Null for a frame that is left out, such as the profiler's own. */
  scriptOf(site: Site): string | null;
  /** Differs between any two places in one script. */
  positionOf(site: Site): number;
  /** The frame as the user wrote it, or null for one that is left out. `caller` is the next one out. */
  describe(site: Site, script: string, caller: Site | undefined): Frame | null;
  /** Whether a function whose caller this is was resumed by a promise. */
  resumes(caller: Site | undefined): boolean;
}

/** The user's frame has been found 66 frames down a stack, and the hooks add frames of their own. */
const MAX_FRAMES = 160;
/** TF.js's plumbing, which is on every stack and says nothing. */
const PLUMBING =
  /^(?:|tidy|scopedRun|runKernel(?:Func)?|kernelFunc|step|next|fulfilled|__awaiter|trackTensor|makeTensor\w*)$/;

const keepCallSites = (_error: Error, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites;

/** V8's call sites. Another engine gives the stack as text. */
export function rawStack(): NodeJS.CallSite[] | string {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = keepCallSites;
    Error.stackTraceLimit = MAX_FRAMES;
    return new Error().stack ?? '';
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function isPlumbing({ owner, functionName }: Frame): boolean {
  if (owner !== 'tfjs') return false;
  // Every op's wrapper is the same code under another name, and a frame is known by its position.
  return functionName.endsWith('__op') || PLUMBING.test(functionName.slice(functionName.lastIndexOf('.') + 1));
}

/** Reads call stacks. It keeps no call site, since one holds its function's receiver, and that may hold tensors. */
export class StackReader<Site extends CallSite> {
  readonly #source: StackSource<Site>;
  /** By script and position. */
  readonly #scripts = new Map<string, Map<number, Frame | null>>();
  readonly #asyncFrames = new WeakSet<Frame>();
  /** Whether the latest stack began in TF.js, even if with a frame that was left out. */
  beganInTfjs = false;

  constructor(source: StackSource<Site>) {
    this.#source = source;
  }

  isAsyncFunction(frame: Frame): boolean {
    return this.#asyncFrames.has(frame);
  }

  capture(): Frame[] {
    const frames: Frame[] = [];
    const sites = this.#source.sites();
    let hasBegun = false;
    let hasLeftTfjs = false;
    this.beganInTfjs = false;
    for (let at = 0; at < sites.length; at++) {
      const site = sites[at] as Site;
      const script = this.#source.scriptOf(site);
      if (script === null) continue;
      const frame = this.#frameAt(site, script, sites[at + 1]);
      if (!hasBegun) this.beganInTfjs = !frame || frame.owner === 'tfjs';
      hasBegun = true;
      if (!frame) continue;
      frames.push(frame);
      if (hasLeftTfjs || frame.owner === 'tfjs') continue;
      hasLeftTfjs = true;
      if (this.#source.resumes(sites[at + 1])) this.#asyncFrames.add(frame);
    }
    return frames;
  }

  #frameAt(site: Site, script: string, caller: Site | undefined): Frame | null {
    let known = this.#scripts.get(script);
    if (!known) {
      known = new Map();
      this.#scripts.set(script, known);
    }
    const position = this.#source.positionOf(site);
    let frame = known.get(position);
    if (frame === undefined) {
      frame = this.#source.describe(site, script, caller);
      if (frame && isPlumbing(frame)) frame = null;
      known.set(position, frame);
    }
    return frame;
  }
}
