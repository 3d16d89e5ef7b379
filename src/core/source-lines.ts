/** A line of source. `inferred` marks one that was carried over from a like call, not read off the stack. */
export interface Site {
  file: string;
  line: number;
  inferred?: true;
}

/** A source-mapped stack frame. Node's frames and the profiler's are never recorded. */
export interface Frame {
  file: string;
  line: number;
  functionName: string;
  owner: 'user' | 'dependency' | 'tfjs';
}

/** Frames, innermost first. */
export type Stack = readonly Frame[];

export function userFrameOf(stack: Stack): Frame | undefined {
  return stack.find((frame) => frame.owner === 'user');
}

/** `file` without the run's working folder, so that reports read the same in any checkout. */
export function shortPath(file: string, cwd: string | undefined): string {
  if (!cwd || !file.startsWith(cwd)) return file;
  return /[\\/]/.test(file.charAt(cwd.length)) ? file.slice(cwd.length + 1) : file;
}

/** `train.js:12`, or `~train.js:12` for an inferred line. */
export function formatSite(site: Site, cwd: string | undefined): string {
  return `${site.inferred ? '~' : ''}${shortPath(site.file, cwd)}:${site.line}`;
}
