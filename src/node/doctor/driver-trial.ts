// Needs only NVIDIA's driver: tries CUDA's libraries, and watches NVML while the driver allocates a known size.
import { attempt } from '../../probes/attempt.js';
import { type Koffi, loadKoffi } from '../../probes/koffi.js';
import { openNvml } from '../../probes/nvml.js';
import { visibleCards } from '../../probes/visible-cards.js';
import { runInTrial } from './in-trial.js';
import { type DriverFacts, KNOWN_BYTES } from './trials.js';

/** What TensorFlow 2.9, the one of tfjs-node-gpu 3.21 to 4.22, loads before it will use a card. */
const LIBRARIES =
  process.platform === 'win32'
    ? 'cudart64_110 cublas64_11 cublasLt64_11 cufft64_10 curand64_10 cusolver64_11 cusparse64_11 cudnn64_8'
        .split(' ')
        .map((name) => `${name}.dll`)
    : 'cudart.so.11.0 cublas.so.11 cublasLt.so.11 cufft.so.10 curand.so.10 cusolver.so.11 cusparse.so.11 cudnn.so.8'
        .split(' ')
        .map((name) => `lib${name}`);

function watchAllocation(koffi: Koffi): DriverFacts['moved'] {
  const driver = koffi.load(process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1');
  const call = (name: string, parameters: string[], ...args: unknown[]): void => {
    const status = driver.func(name, 'int', parameters)(...args);
    if (status !== 0) throw new Error(`${name} gave CUDA error ${status}`);
  };
  const [device, context] = [new Int32Array(1), new BigUint64Array(1)];
  call('cuInit', ['unsigned int'], 0);
  call('cuDeviceGet', ['void *', 'int'], device, 0);
  call('cuDevicePrimaryCtxRetain', ['void *', 'int'], context, device[0]);
  call('cuCtxSetCurrent', ['void *'], context[0]);
  const nvml = openNvml(koffi);
  const [card] = nvml ? visibleCards(koffi, nvml, null) : [];
  if (!card) throw new Error("CUDA's first card is none of NVML's");
  const before = card.use();
  call('cuMemAlloc_v2', ['void *', 'size_t'], new BigUint64Array(1), KNOWN_BYTES);
  const after = card.use();
  const rise = (from: number | null, to: number | null): number | null =>
    from === null || to === null ? null : to - from;
  return { freeBytes: rise(after.freeBytes, before.freeBytes), ownBytes: rise(before.ownBytes, after.ownBytes) };
}

runInTrial<DriverFacts>((tell) => {
  const koffi = loadKoffi();
  if (!koffi) return;
  tell({ missingLibraries: LIBRARIES.filter((name) => !attempt(() => koffi.load(name))) });
  tell({ moved: watchAllocation(koffi) });
});
