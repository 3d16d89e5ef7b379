// A second copy of tfjs-node-gpu, bound to TensorFlow 2.9.1: the version that the package's own installer fetches.
// conda-forge has it only as the Python package, whose extension module holds the C API.
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { bindingLoads, buildBinding } from '../binding.mjs';
import { condaPrefix, fixtures, toolsDir } from '../shell.mjs';

export const name = 'TensorFlow 2.9.1';

const home = path.join(toolsDir, 'tfjs-node-2.9.1');
/** Load it with `NODE_PATH` set to the fixtures' node_modules, where its dependencies are. */
export const packageDir = path.join(home, 'package');
const modules = path.join(fixtures, 'node_modules');

/** The conda prefix and the Python package in it, or null where they cannot be had. */
export function tensorflowDirs() {
  const prefix = condaPrefix('tensorflow-2.9.1', ['tensorflow-base=2.9.1=cpu_py310*']);
  return prefix && { prefix, python: path.join(prefix, 'lib', 'python3.10', 'site-packages', 'tensorflow') };
}

/** Lays the Python package out as libtensorflow is, and returns the folder. */
function linkLibraries({ prefix, python: source }) {
  const libraries = path.join(home, 'tensorflow');
  mkdirSync(path.join(libraries, 'lib'), { recursive: true });
  symlinkSync(path.join(source, 'include'), path.join(libraries, 'include'));
  const links = {
    'libtensorflow.so': path.join(source, 'python', '_pywrap_tensorflow_internal.so'),
    'libtensorflow_framework.so': path.join(source, 'libtensorflow_framework.so.2'),
  };
  for (const [link, target] of Object.entries(links)) symlinkSync(target, path.join(libraries, 'lib', link));
  const folders = [path.join(source, 'python'), source, path.join(prefix, 'lib')];
  const flags = [...folders.map((dir) => `-Wl,-rpath,${dir}`), '-Wl,--no-as-needed'];
  return { libraries, flags: [...flags, path.join(prefix, 'lib', 'libpython3.10.so')] };
}

export function install() {
  if (bindingLoads(packageDir)) return true;
  const dirs = tensorflowDirs();
  if (!dirs) return false;
  rmSync(home, { recursive: true, force: true });
  const original = path.join(modules, '@tensorflow', 'tfjs-node-gpu');
  const isBuilt = (file) => /^(deps|build|build-tmp-[^/]*|lib)$/.test(path.relative(original, file));
  cpSync(original, packageDir, { recursive: true, filter: (file) => !isBuilt(file) });

  const { libraries, flags } = linkLibraries(dirs);
  const gyp = path.join(packageDir, 'binding.gyp');
  const linked = "'-ltensorflow',";
  writeFileSync(
    gyp,
    readFileSync(gyp, 'utf8').replace(linked, `${flags.map((flag) => `'${flag}',`).join('')}${linked}`),
  );
  // Only the build needs this link. It would dangle once this clone is gone.
  const link = path.join(home, 'node_modules');
  symlinkSync(modules, link);
  const built = buildBinding(packageDir, libraries);
  rmSync(link);
  return built && bindingLoads(packageDir);
}
