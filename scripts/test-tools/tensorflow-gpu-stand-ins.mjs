// Compiles test/probes/*-stand-in.c*, for what the stand-in card cannot show: NVML's errors and layouts, and the GPU
// allocator of TensorFlow 2.9.1. Their headers stay outside the checkout.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { condaPrefix, root, succeeds, toolsDir } from '../shell.mjs';
import { tensorflowDirs } from './tensorflow-2.9.mjs';

export const name = 'the stand-ins for NVML and a GPU';

const sources = ['nvml-stand-in.c', 'gpu-stand-in.cc'].map((file) => path.join(root, 'test', 'probes', file));
const version = createHash('sha256')
  .update(sources.map((file) => readFileSync(file)).join())
  .digest('hex');
const standInDir = path.join(toolsDir, `gpu-stand-ins-${version.slice(0, 12)}`);
export const nvmlStandIn = path.join(standInDir, 'libnvidia-ml.so.1');
export const gpuStandIn = path.join(standInDir, 'libgpu-stand-in.so');

function buildNvml() {
  const prefix = condaPrefix('nvml', ['cuda-nvml-dev']);
  if (!prefix) return false;
  const include = path.join(prefix, 'targets', 'x86_64-linux', 'include');
  return succeeds('cc', ['-shared', '-fPIC', '-I', include, sources[0], '-o', nvmlStandIn]);
}

function buildGpu() {
  const dirs = tensorflowDirs();
  if (!dirs) return false;
  const includes = [dirs.python, dirs.prefix].flatMap((dir) => ['-I', path.join(dir, 'include')]);
  const framework = path.join(dirs.python, 'libtensorflow_framework.so.2');
  return succeeds('c++', [
    '-shared',
    '-fPIC',
    '-std=c++17',
    '-w',
    ...includes,
    sources[1],
    framework,
    '-o',
    gpuStandIn,
  ]);
}

export function install() {
  mkdirSync(standInDir, { recursive: true });
  return (existsSync(nvmlStandIn) || buildNvml()) && (existsSync(gpuStandIn) || buildGpu());
}
