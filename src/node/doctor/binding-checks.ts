// The checks of native TensorFlow, from one trial of it.
import { absent, broken, type Check, passed } from '../../core/checkup.js';
import { gaugeOf } from '../../core/reading.js';
import { formatBytes } from '../../core/units.js';
import { INSTALL_CUDA, REPORT_IT } from './card-checks.js';
import { type BindingFacts, KNOWN_BYTES, type Trial } from './trials.js';

/** The gauges that an allocation must move, by the words for them. */
const GAUGES = {
  allocated: 'allocated memory',
  requested: 'the chunk map',
  peak: 'the peak',
  cardOwn: "NVML's share for this process",
};
/** A pool that grows takes its next region at twice the size, and hands out a chunk of nearly twice the request. */
const MOVE = { least: 0.9, most: 2.1 };

export function checkBinding(name: string, trial: Trial<BindingFacts>, hasCard: boolean): Check {
  const { version, devices: [info] = [], convolves, error } = trial;
  if (!info) {
    const fix = `Run \`npm rebuild ${name} --build-addon-from-source\`. \`tfjs-memlab plan\` works without the binding.`;
    return broken('binding', `it does not load: ${error}`, fix);
  }
  const usesGpu = info.device.startsWith('gpu');
  const found = `TensorFlow ${version}, on the ${usesGpu ? 'GPU' : 'CPU'}`;
  if (!convolves) {
    const fix = usesGpu ? `See with nvidia-smi that the card has room. ${INSTALL_CUDA}` : `Reinstall ${name}.`;
    return broken('binding', `${found}, but a trial of its ops failed: ${error}`, fix);
  }
  if (info.fallback) {
    const fix =
      info.fallback.missingLibraries.length > 0
        ? 'Install the CUDA libraries: see below.'
        : 'Run the program with TF_CPP_MIN_LOG_LEVEL=0, and TensorFlow says why. This build of it may have no CUDA.';
    return broken('binding', `${found}: it fell back, though there is a card`, fix);
  }
  if (usesGpu || !hasCard) return passed('binding', found);
  return { ...passed('binding', found), fix: 'To use the card, install @tensorflow/tfjs-node-gpu in its place.' };
}

export function checkAllocator({ devices: [info] = [], warnings = [], before, after }: Trial<BindingFacts>): Check {
  if (!info || !before || !after) return absent('allocator', 'not tried');
  if (info.source === null) {
    const fix = 'It is read on Linux x86-64, with koffi installed, while the card has room for a second process.';
    return broken('allocator', `${warnings.join(' ')} Reports will have the tensors alone.`, fix);
  }
  const moves = Object.entries(GAUGES).flatMap(([gauge, words]) => {
    const [from, to] = [gaugeOf(before, info.device, gauge), gaugeOf(after, info.device, gauge)];
    return from === null || to === null ? [] : { words, bytes: to - from };
  });
  const told = moves.map(({ words, bytes }) => `${words} by ${formatBytes(bytes)}`).join(', ');
  const found = `${info.source}: a tensor of ${formatBytes(KNOWN_BYTES)} moved ${told}`;
  const areRight = moves.every(({ bytes }) => bytes >= MOVE.least * KNOWN_BYTES && bytes <= MOVE.most * KNOWN_BYTES);
  return areRight ? passed('allocator', found) : broken('allocator', found, REPORT_IT);
}
