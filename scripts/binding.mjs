// Gives a tfjs-node package its native binding.
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { condaPrefix, isOnPath, succeeds } from './shell.mjs';

export function bindingLoads(packageDir) {
  const binding = path.join(packageDir, 'lib', 'napi-v8', 'tfjs_binding.node');
  return (
    existsSync(binding) && succeeds(process.execPath, ['-e', 'require(process.argv[1])', binding], { stdio: 'ignore' })
  );
}

/** Compiles the binding against the TensorFlow in `prefix`, which holds `lib` and `include`. */
export function buildBinding(packageDir, prefix, env = {}) {
  const deps = path.join(packageDir, 'deps');
  rmSync(deps, { recursive: true, force: true });
  mkdirSync(deps);
  for (const part of ['lib', 'include']) symlinkSync(path.join(prefix, part), path.join(deps, part));

  const nodePrefix = path.dirname(path.dirname(process.execPath));
  const localHeaders = existsSync(path.join(nodePrefix, 'include', 'node')) ? { npm_config_nodedir: nodePrefix } : {};
  const preGyp = createRequire(path.join(packageDir, 'package.json')).resolve('@mapbox/node-pre-gyp/bin/node-pre-gyp');
  console.error(`Building the binding of ${path.basename(packageDir)}`);
  return succeeds(process.execPath, [preGyp, 'rebuild', '--build-from-source', '--loglevel=error'], {
    cwd: packageDir,
    env: { ...process.env, JOBS: 'max', ...localHeaders, ...env },
    stdio: ['ignore', 'ignore', 2],
  });
}

/** conda-forge's CPU build where there is no NVIDIA driver; else the package's own installer, which has CUDA. */
export function installBinding(packageDir) {
  if (bindingLoads(packageDir)) return true;
  const hasDriver = existsSync('/proc/driver/nvidia/version') || isOnPath('nvidia-smi');
  const prefix = hasDriver ? null : condaPrefix('libtensorflow-2.8.0', ['libtensorflow=2.8.0']);
  if (prefix && buildBinding(packageDir, prefix) && bindingLoads(packageDir)) return true;
  rmSync(path.join(packageDir, 'deps'), { recursive: true, force: true });
  return succeeds('npm', ['run', 'install'], { cwd: packageDir }) && bindingLoads(packageDir);
}
