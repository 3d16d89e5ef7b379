// Carries a run into the processes and workers that this one starts, whatever environment it gives them.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import workerThreads, { type WorkerOptions } from 'node:worker_threads';
import {
  childEnvironment,
  type Environment,
  type Handover,
  inheritedHandover,
  withHandover,
  withoutShim,
} from './handover.js';

/** Is told of each command before it starts, with the folder that it starts in. */
type CommandListener = (words: string[], cwd: string) => void;

/** The profiler tries its reading of TensorFlow's allocator in a process that is no part of the run. */
const OWN_CHILD = /[\\/]proof-child\.[\w.]+$/;

type Carry = (words: unknown[], cwd: unknown, env: Environment) => Environment;

/** What `spawn`, `exec`, `execFile` and `fork` all hand to ChildProcess.prototype.spawn. */
interface NormalizedSpawn {
  args: string[];
  cwd?: string;
  envPairs?: string[];
}

function hookAsyncSpawns(carry: Carry): void {
  const prototype = childProcess.ChildProcess.prototype as unknown as { spawn(options: NormalizedSpawn): unknown };
  prototype.spawn = new Proxy(prototype.spawn, {
    apply(spawn, child, [options]: [NormalizedSpawn]) {
      if (!options?.envPairs) return Reflect.apply(spawn, child, [options]);
      const given = Object.fromEntries(options.envPairs.map((pair) => pair.split(/(?<=.)=(.*)/s, 2)));
      const env = carry(options.args, options.cwd, given);
      const envPairs = Object.entries(env).map(([name, value]) => `${name}=${value}`);
      return Reflect.apply(spawn, child, [{ ...options, envPairs }]);
    },
  });
}

/** As Node reads an `env` option, which may inherit from another. */
function flattened(env: Environment): Environment {
  const flat: Environment = {};
  for (const name in env) flat[name] = env[name];
  return flat;
}

function hookSyncSpawns(carry: Carry): void {
  for (const name of ['spawnSync', 'execFileSync', 'execSync'] as const) {
    const hooked = new Proxy(childProcess[name], {
      apply(original, self, [command, ...rest]) {
        const hasArgs = name !== 'execSync' && (Array.isArray(rest[0]) || rest[0] == null);
        const [args, options] = hasArgs ? [[rest[0] ?? []], rest[1]] : [[], rest[0]];
        // Node has its own error for options of another type.
        if (typeof (options ?? {}) !== 'object') return Reflect.apply(original, self, [command, ...rest]);
        const env = carry([command, ...args.flat()], options?.cwd, flattened(options?.env || process.env));
        return Reflect.apply(original, self, [command, ...args, { ...options, env }]);
      },
    });
    Reflect.set(childProcess, name, hooked);
  }
}

function hookWorkers(handover: Handover): void {
  const hooked = new Proxy(workerThreads.Worker, {
    construct(Worker, [file, options]: [unknown, WorkerOptions | undefined], newTarget) {
      const given = options?.env ?? process.env;
      if (typeof given !== 'object') return Reflect.construct(Worker, [file, options], newTarget);
      const env = withHandover(given, handover);
      // Node checks the NODE_OPTIONS of an `env` more strictly than inherited ones, so none is added without need.
      const isWhole = Object.keys(env).every((name) => env[name] === given[name]);
      return Reflect.construct(Worker, [file, isWhole ? options : { ...options, env }], newTarget);
    },
  });
  Reflect.set(workerThreads, 'Worker', hooked);
}

export function handOverToChildren(onCommand?: CommandListener): void {
  const handover = inheritedHandover();
  if (!handover) return;
  // The shim is for shells. A program that looks for `node` on its PATH finds the real one.
  if (process.env.PATH !== undefined) process.env.PATH = withoutShim(process.env.PATH, handover);
  const carry: Carry = (words, cwd, env) => {
    if (OWN_CHILD.test(String(words[1]))) return env;
    onCommand?.(words.map(String), typeof cwd === 'string' ? cwd : '.');
    return childEnvironment(env, handover);
  };
  hookAsyncSpawns(carry);
  hookSyncSpawns(carry);
  hookWorkers(handover);
  syncBuiltinESMExports();
}
