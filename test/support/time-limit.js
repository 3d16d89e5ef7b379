// Every child that a test starts gets a time limit, so that a hang fails that test.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';

/** SIGKILL, since a process that is deadlocked runs no handler for another signal. */
const LIMIT = { timeout: 300_000, killSignal: 'SIGKILL' };

for (const name of ['spawnSync', 'execFileSync']) {
  const original = childProcess[name];
  childProcess[name] = (command, ...rest) => {
    const [args, options] = Array.isArray(rest[0]) ? rest : [[], ...rest];
    const result = original(command, args, { ...LIMIT, ...options });
    // A test that sets a limit of its own looks at the result itself.
    if (result?.error?.code !== 'ETIMEDOUT' || options?.timeout) return result;
    throw new Error(`${[command, ...args].join(' ')} hung, and was killed`);
  };
}

const { spawn } = childProcess.ChildProcess.prototype;
childProcess.ChildProcess.prototype.spawn = function (options) {
  const timer = setTimeout(() => {
    this.kill(LIMIT.killSignal);
    throw new Error(`${options.args.join(' ')} hung, and was killed`);
  }, LIMIT.timeout).unref();
  this.once('exit', () => clearTimeout(timer)).once('error', () => clearTimeout(timer));
  return spawn.call(this, options);
};
syncBuiltinESMExports();
