// A process with two stand-in GPUs. It prints their devices, and a reading of them through the real route.
import { createRequire } from 'node:module';
import path from 'node:path';
import { loadKoffi } from '../../dist/src/probes/koffi.js';
import { gpuMemory } from '../../dist/src/probes/native-memory.js';
import { openAllocators } from '../../dist/src/probes/tf-allocators.js';
import { packageDir } from '../../scripts/test-tools/tensorflow-2.9.mjs';
import { gpuStandIn } from '../../scripts/test-tools/tensorflow-gpu-stand-ins.mjs';
import { setScene } from './nvml-scene.js';

const MIB = 2 ** 20;
const koffi = loadKoffi();
const binding = path.join(packageDir, 'lib', 'napi-v8', 'tfjs_binding.node');
createRequire(import.meta.url)(binding);
const beforeAny = openAllocators(koffi, binding, true).type;

const library = koffi.load(gpuStandIn);
const addGpu = library.func('void stand_in_add_gpu(size_t, bool)');
const allocate = library.func('void *stand_in_allocate(int, size_t)');
addGpu(600 * MIB, false);
addGpu(900 * MIB, true);
allocate(0, 100 * MIB - 4);
library.func('void stand_in_free(int, void *)')(0, allocate(0, 200 * MIB));
allocate(1, MIB);

const own = (mebibytes) => [process.pid, mebibytes * MIB];
const cards = [
  { total: 1024 * MIB, used: 62 * MIB, processes: [own(62)] },
  { total: 1024 * MIB, used: 960 * MIB, processes: [own(660), [1, 300 * MIB]] },
];
setScene(cards);
const read = (pools) => {
  const { devices, readers } = gpuMemory('tensorflow', pools);
  const reading = {};
  for (const reader of readers) reader(reading, 'exact', 0);
  return { devices, reading };
};
const { pools } = openAllocators(koffi, binding, true);
console.log(JSON.stringify({ beforeAny, withAllocator: read(pools), withoutAllocator: read(undefined) }));
