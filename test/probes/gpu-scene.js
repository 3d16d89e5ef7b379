// A process with two of TensorFlow 2.9.1's GPU allocators. It prints what the real route reads of them.
import { createRequire } from 'node:module';
import path from 'node:path';
import { loadKoffi } from '../../dist/src/probes/koffi.js';
import { openAllocators } from '../../dist/src/probes/tf-allocators.js';
import { packageDir } from '../../scripts/test-tools/tensorflow-2.9.mjs';
import { gpuStandIn } from '../../scripts/test-tools/tensorflow-gpu-stand-ins.mjs';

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

const { pools } = openAllocators(koffi, binding, true);
const [first, second] = pools.map((pool) => ({ ...pool.stats(), ...pool.chunkMap() }));
pools[0].resetPeak();
console.log(JSON.stringify({ beforeAny, first, second, resetPeak: pools[0].stats().peakBytes }));
