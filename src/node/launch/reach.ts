// What makes a Node process part of a run, and how it is put back into an environment that has lost it.
import { lstatSync } from 'node:fs';
import path from 'node:path';

export type Environment = Record<string, string | undefined>;

export interface Reach {
  /** For NODE_OPTIONS: the `--require` of each of our preloads. */
  preloads: string;
  /** Yarn Plug'n'Play's own `--require`, without which no file of an installed package can be read. */
  resolver: string;
  /** The run's settings. */
  variables: Record<string, string>;
  /** The folder of our `node` shim, where there is one. */
  shimDir: string | null;
}

/** Holds the Reach, as JSON. */
const REACH_VARIABLE = 'TFJS_MEMLAB_REACH';

export function inheritedReach(): Reach | null {
  const text = process.env[REACH_VARIABLE];
  return text ? JSON.parse(text) : null;
}

export function variablesOf(reach: Reach): Record<string, string> {
  return { ...reach.variables, [REACH_VARIABLE]: JSON.stringify(reach) };
}

/** Ours come ahead of the program's own preloads, which may load TF.js. */
export function leadingOptions({ resolver, preloads }: Reach): string {
  return `${resolver} ${preloads}`.trim();
}

export function withoutShim(searchPath: string, { shimDir }: Reach): string {
  return searchPath
    .split(path.delimiter)
    .filter((dir) => dir !== shimDir)
    .join(path.delimiter);
}

/** A process may outlive the run, and another user could then make a folder of the same name. */
function isStillOurs(dir: string): boolean {
  return lstatSync(dir, { throwIfNoEntry: false })?.uid === process.getuid?.();
}

/** `env`, with what it lacks of the run. A run inside this one keeps its own settings. */
export function withReach(env: Environment, reach: Reach): Environment {
  const reached = { ...env };
  for (const [name, value] of Object.entries(variablesOf(reach))) reached[name] ??= value;
  const options = env.NODE_OPTIONS ?? '';
  const leading = leadingOptions(reach);
  if (!options.startsWith(leading)) reached.NODE_OPTIONS = `${leading} ${options}`.trim();
  return reached;
}

/** As `withReach`, for a process, which may be a shell that starts Node with NODE_OPTIONS of its own. */
export function childEnvironment(env: Environment, reach: Reach): Environment {
  const reached = withReach(env, reach);
  const { shimDir } = reach;
  if (env.PATH === undefined || shimDir === null || !isStillOurs(shimDir)) return reached;
  return { ...reached, PATH: [shimDir, withoutShim(env.PATH, reach)].join(path.delimiter) };
}
