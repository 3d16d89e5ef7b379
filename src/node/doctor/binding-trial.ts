// Loads the project's tfjs-node, and reads its memory as a profiled run would, around an allocation of known size.
import { createRequire } from 'node:module';
import util from 'node:util';
import { createProbe } from '../../probes/probe.js';
import { runInTrial } from './in-trial.js';
import { type BindingFacts, KNOWN_BYTES } from './trials.js';

interface Tfjs {
  backend(): { binding: { TF_Version: string }; isUsingGpuDevice: boolean; isGPUPackage: boolean };
  fill(shape: number[], value: number): object;
  conv2d(x: object, filter: object, stride: number, padding: 'same'): { dataSync(): unknown };
}

// Node 23 removed it. The check of Node says so, and the others can still be made.
if (!('isNullOrUndefined' in util)) Object.assign(util, { isNullOrUndefined: (value: unknown) => value == null });

runInTrial<BindingFacts>((tell) => {
  const warnings: string[] = [];
  const probe = createProbe({ planned: false, warn: (message) => warnings.push(message) });
  const tf: Tfjs = createRequire(import.meta.url)(process.argv[2] ?? '');
  const { binding, isUsingGpuDevice: usesGpu, isGPUPackage: isGpuPackage } = tf.backend();
  const devices = probe.attach({ name: 'tensorflow', usesGpu, isGpuPackage, wasmHeapBytes: null });
  tell({ version: binding.TF_Version, devices, warnings });

  // The first op sets up much else.
  tf.fill([1], 1);
  const before = probe.read('exact', 0);
  tf.fill([KNOWN_BYTES / Float32Array.BYTES_PER_ELEMENT], 1);
  tell({ before, after: probe.read('exact', KNOWN_BYTES) });

  tf.conv2d(tf.fill([1, 8, 8, 2], 1), tf.fill([3, 3, 2, 2], 1), 1, 'same').dataSync();
  tell({ convolves: true });
});
