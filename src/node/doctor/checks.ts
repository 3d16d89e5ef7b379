import { createRequire } from 'node:module';
import path from 'node:path';
import util from 'node:util';
import { absent, broken, type Check, passed } from '../../core/checkup.js';
import { attempt } from '../../probes/attempt.js';
import { loadKoffi } from '../../probes/koffi.js';
import { type Nvml, openNvml } from '../../probes/nvml.js';
import { cardsNamedBy } from '../../probes/visible-cards.js';
import { findBrowser } from '../page/find-browser.js';
import { checkAllocator, checkBinding } from './binding-checks.js';
import { checkAgainstSmi, checkCards, checkLibraries, checkNvml } from './card-checks.js';
import { tryBinding, tryDriver } from './trials.js';

interface Installed {
  name: string;
  version: string;
  main: string;
}

const NATIVE_PACKAGES = ['@tensorflow/tfjs-node-gpu', '@tensorflow/tfjs-node'];
const PACKAGES = [...NATIVE_PACKAGES, '@tensorflow/tfjs', '@tensorflow/tfjs-core'];
const OLDEST_MAJOR = 3;

/** As a program in the working folder would find them. */
function installedPackages(): Installed[] {
  const require = createRequire(path.resolve('package.json'));
  const find = (name: string): Installed => ({
    name,
    version: require(`${name}/package.json`).version,
    main: require.resolve(name),
  });
  return PACKAGES.flatMap((name) => attempt(() => find(name)) ?? []);
}

function checkNode(hasNative: boolean): Check {
  const { node: version } = process.versions;
  const found = `${version}, on ${process.platform} ${process.arch}`;
  if (!process.features.require_module) return broken('Node', found, 'Use Node 20.19 or 22.12, or a later one.');
  if (!hasNative || 'isNullOrUndefined' in util) return passed('Node', found);
  const line = "process.getBuiltinModule('node:util').isNullOrUndefined = (value) => value == null;";
  const fix = `Use Node 20 or 22, or put this line at the top of the program: ${line}`;
  return broken('Node', `${found}, which lacks the util.isNullOrUndefined that tfjs-node calls`, fix);
}

function checkPackages(packages: Installed[]): Check {
  if (packages.length === 0) {
    const fix = "Run doctor in your project's folder, or install @tensorflow/tfjs-node-gpu. A page brings its own.";
    return absent('TF.js', `none is installed for ${process.cwd()}`, fix);
  }
  const found = packages.map(({ name, version }) => `${path.basename(name)} ${version}`).join(', ');
  if (packages.every(({ version }) => parseInt(version, 10) >= OLDEST_MAJOR)) return passed('TF.js', found);
  return broken('TF.js', found, `Install version ${OLDEST_MAJOR} or later: an older one cannot be profiled.`);
}

function checkBrowser(): Check {
  const browser = findBrowser();
  if (browser) return passed('browser', browser);
  const fix = 'To profile a page, install Chrome, Chromium or Edge, or give its path with --browser.';
  return absent('browser', 'none was found', fix);
}

function* checkMachine(native: Installed | undefined, nvml: Nvml | null): Generator<Check> {
  const visible = nvml ? cardsNamedBy(nvml, process.env) : [];
  const trial = native && tryBinding(native.main);
  if (native && trial) {
    yield checkBinding(native.name, trial, visible.length > 0);
    yield checkAllocator(trial);
  } else {
    yield absent('binding', 'neither tfjs-node-gpu nor tfjs-node is installed, so no allocator was tried');
  }
  if (!nvml || nvml.cards.length === 0) {
    const fix = 'If there is one, install its driver, or start the container with --gpus all.';
    yield loadKoffi()
      ? absent('card', "NVIDIA's driver shows none. `plan` and `run --memory-limit` need none", fix)
      : absent('card', 'not looked for', 'Install the optional package koffi, which reads the card and the allocator.');
    return;
  }
  yield checkCards(nvml, visible);
  if (visible.length > 0) {
    const driver = tryDriver();
    const [info] = trial?.devices ?? [];
    // A TensorFlow that runs on the GPU has found them, perhaps in a folder of its own.
    yield checkLibraries(
      info?.device.startsWith('gpu') ? [] : driver.missingLibraries,
      native?.name === NATIVE_PACKAGES[0],
    );
    yield checkNvml(driver);
  }
  yield checkAgainstSmi(nvml);
}

/** Yields each check as it is made, since a card's first start can take minutes. */
export function* runChecks(): Generator<Check> {
  const packages = installedPackages();
  const native = packages.find(({ name }) => NATIVE_PACKAGES.includes(name));
  yield checkNode(native !== undefined);
  yield checkPackages(packages);
  const koffi = loadKoffi();
  yield* checkMachine(native, koffi && openNvml(koffi));
  yield checkBrowser();
}
