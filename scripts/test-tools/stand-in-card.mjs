// A copy of tfjs-node-gpu on a real CUDA build of TensorFlow, and the card of test/stand-in-card/ for it to run on.
// conda-forge's CUDA builds are of the Python package, whose extension module holds the C API.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { condaPrefix, fixtures, root, succeeds, toolsDir } from '../shell.mjs';

export const name = 'the stand-in card';

const TENSORFLOW = 'tensorflow-base=2.6.2=cuda112py39he9472f8_1';
/** What it links against, but for CUDA's own libraries. */
const DEPENDENCIES =
  `python=3.9 snappy>=1.1.8,<1.2 libpng>=1.6.37,<1.7 libprotobuf>=3.18.1,<3.19 giflib openssl=1.1.1 jpeg=9
  grpc-cpp=1.41 sqlite icu=69 libcurl`.split(/\s+/);
const DRIVER = ['libcuda.so.1', 'libnvidia-ml.so.1'];
const TOOLKIT = `libcudart.so.11.0 libcublas.so.11 libcublasLt.so.11 libcufft.so.10 libcurand.so.10 libcusolver.so.11
  libcusparse.so.11 libcudnn.so.8 libnccl.so.2`.split(/\s+/);
const CUDA_FUNCTION = /^(__cuda|(cu|cuda|cudnn|cublas|cufft|curand|cusolver|cusparse|nccl)[A-Z])\w*$/;

const sourceDir = path.join(root, 'test', 'stand-in-card');
const sources = readdirSync(sourceDir).map((file) => path.join(sourceDir, file));
const version = createHash('sha256')
  .update(sources.map((file) => readFileSync(file)).join())
  .digest('hex');

const home = path.join(toolsDir, 'stand-in-card');
const tensorflow = path.join(home, 'tensorflow', 'lib', 'python3.9', 'site-packages', 'tensorflow');
const tensorflowLibraries = ['python/_pywrap_tensorflow_internal.so', 'libtensorflow_framework.so.2'].map((file) =>
  path.join(tensorflow, file),
);
const dependencies = path.join(home, 'dependencies', 'lib');
/** Holds the card under the name of each of NVIDIA's libraries. */
export const cardDir = path.join(home, `card-${version.slice(0, 12)}`);
/** Holds tfjs-node-gpu alone. */
export const cardModules = path.join(home, 'node_modules');
const packageDir = path.join(cardModules, '@tensorflow', 'tfjs-node-gpu');
const binding = path.join(packageDir, 'lib', 'napi-v8', 'tfjs_binding.node');

/** For a program that resolves tfjs-node-gpu in `cardModules`. `libraryDir` may hold only some of `cardDir`. */
export function cardEnvironment(libraryDir = cardDir) {
  return {
    LD_LIBRARY_PATH: `${libraryDir}:${dependencies}`,
    NODE_PATH: path.join(fixtures, 'node_modules'),
    // The card has only cuDNN's older API, and no kernel that could check the zones around a workspace.
    TF_CUDNN_USE_FRONTEND: '0',
    TF_DISABLE_RZ_CHECK: '1',
  };
}

export function isInstalled() {
  return existsSync(binding) && existsSync(path.join(cardDir, TOOLKIT.at(-1)));
}

/** Every function of NVIDIA's that TensorFlow names succeeds and does nothing, unless the card's source has it. */
function buildCard() {
  mkdirSync(cardDir, { recursive: true });
  const named = execFileSync('sh', ['-c', `strings "$@" | grep -E '^(__)?(cu|nccl)'`, 'sh', ...tensorflowLibraries], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  const functions = new Set(named.split('\n').filter((word) => CUDA_FUNCTION.test(word)));
  const idle = path.join(cardDir, 'idle.c');
  writeFileSync(idle, Array.from(functions, (word) => `__attribute__((weak)) int ${word}() { return 0; }\n`).join(''));
  const cFiles = sources.filter((file) => file.endsWith('.c'));
  if (!succeeds('cc', ['-Wall', '-fPIC', '-shared', ...cFiles, idle, '-o', path.join(cardDir, 'card.so')]))
    return false;
  // Links, so that every name loads one library with one state.
  for (const library of [...DRIVER, ...TOOLKIT]) symlinkSync('card.so', path.join(cardDir, library));
  return true;
}

function buildBinding() {
  const original = path.join(fixtures, 'node_modules', '@tensorflow', 'tfjs-node-gpu');
  for (const part of ['dist', 'package.json']) {
    cpSync(path.join(original, part), path.join(packageDir, part), { recursive: true });
  }
  mkdirSync(path.dirname(binding), { recursive: true });
  const bindingDir = path.join(original, 'binding');
  const ccFiles = readdirSync(bindingDir).filter((file) => file.endsWith('.cc'));
  const libraries = [...tensorflowLibraries, path.join(dependencies, 'libpython3.9.so')];
  const includes = [path.resolve(process.execPath, '../../include/node'), path.join(tensorflow, 'include')];
  return succeeds('c++', [
    ...'-w -std=c++17 -O1 -fPIC -shared -DNAPI_VERSION=8 -DNODE_GYP_MODULE_NAME=tfjs_binding'.split(' '),
    ...includes.map((dir) => `-I${dir}`),
    ...ccFiles.map((file) => path.join(bindingDir, file)),
    '-Wl,--no-as-needed',
    ...libraries.flatMap((file) => [file, `-Wl,-rpath,${path.dirname(file)}`]),
    `-o${binding}`,
  ]);
}

export function install() {
  if (isInstalled()) return true;
  if (process.platform !== 'linux' || process.arch !== 'x64') return false;
  if (!condaPrefix('stand-in-card/tensorflow', [TENSORFLOW], ['--no-deps'])) return false;
  if (!condaPrefix('stand-in-card/dependencies', DEPENDENCIES)) return false;
  return (existsSync(binding) || buildBinding()) && (isInstalled() || buildCard());
}
