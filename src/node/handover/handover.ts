// The handover is what a process must inherit to be part of a run. This puts it back into an environment that has lost it.
import { lstatSync } from 'node:fs';
import path from 'node:path';

export type Environment = Record<string, string | undefined>;

export interface Handover {
  /** For NODE_OPTIONS: the `--require` of each of our preloads. */
  preloads: string;
  /** Yarn Plug'n'Play's own `--require`, without which no file of an installed package can be read. */
  resolver: string;
  /** The run's settings. */
  variables: Record<string, string>;
  /** The folder of our `node` shim, where there is one. */
  shimDir: string | null;
}

/** Holds the Handover, as JSON. */
const HANDOVER_VARIABLE = 'TFJS_MEMLAB_HANDOVER';

export function inheritedHandover(): Handover | null {
  const text = process.env[HANDOVER_VARIABLE];
  return text ? JSON.parse(text) : null;
}

export function variablesOf(handover: Handover): Record<string, string> {
  return { ...handover.variables, [HANDOVER_VARIABLE]: JSON.stringify(handover) };
}

/** Ours come ahead of the program's own preloads, which may load TF.js. */
export function leadingOptions({ resolver, preloads }: Handover): string {
  return `${resolver} ${preloads}`.trim();
}

export function withoutShim(searchPath: string, { shimDir }: Handover): string {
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
export function withHandover(env: Environment, handover: Handover): Environment {
  const completed = { ...env };
  for (const [name, value] of Object.entries(variablesOf(handover))) completed[name] ??= value;
  const options = env.NODE_OPTIONS ?? '';
  const leading = leadingOptions(handover);
  if (!options.startsWith(leading)) completed.NODE_OPTIONS = `${leading} ${options}`.trim();
  return completed;
}

/** As `withHandover`, for a process, which may be a shell that starts Node with NODE_OPTIONS of its own. */
export function childEnvironment(env: Environment, handover: Handover): Environment {
  const completed = withHandover(env, handover);
  const { shimDir } = handover;
  if (env.PATH === undefined || shimDir === null || !isStillOurs(shimDir)) return completed;
  return { ...completed, PATH: [shimDir, withoutShim(env.PATH, handover)].join(path.delimiter) };
}
