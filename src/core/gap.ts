// docs/gap.md says what each part means, and which gauges it is drawn from.
import { type Meter, meterNamed } from './meters.js';
import { type DeviceInfo, gaugeOf, type Reading } from './reading.js';
import type { DeviceSnapshot, GapPart } from './snapshot.js';

export type Gap = Pick<DeviceSnapshot, 'allocatedBytes' | 'allocatedSource' | 'gap' | 'beyond'>;

type Gauge = (name: string) => number | null;
type Part = [cause: string, bytes: number | null];

/** One device at one moment. */
interface Measured {
  device: string;
  meter: Meter;
  gauge: Gauge;
  allocatedBytes: number;
  tensorBytes: number;
  /** The part of `tensorBytes` that lies on the device, and not still in JavaScript or on the host. */
  onDeviceBytes: number;
}

/** The cause of whatever the other parts of a gap leave. */
export const UNEXPLAINED = 'unexplained';

/** Ends the name of a figure that was too slow to read at this moment, and was carried over from a similar one. */
const READ_EARLIER = ', read earlier';

/** Takes `allocatedSource` apart again. A text report holds these two facts in no other form. */
export function allocationRead({ allocatedSource }: Gap): { from: string | null; wasEarlier: boolean } {
  const from = allocatedSource?.replace(READ_EARLIER, '') ?? null;
  return { from, wasEarlier: from !== allocatedSource };
}

function earlierIf(carried: number | null, text: string): string {
  return carried === 1 ? text + READ_EARLIER : text;
}

function less(bytes: number | null, taken: number | null): number | null {
  return bytes === null || taken === null ? null : Math.max(0, bytes - taken);
}

function elsewhere({ tensorBytes, onDeviceBytes }: Measured): Part {
  return ['tensors in JavaScript or on the host', onDeviceBytes - tensorBytes];
}

function poolParts(measured: Measured): Part[] {
  const { device, meter, gauge, onDeviceBytes } = measured;
  const requested = gauge('requested');
  const mark = (cause: string): string => earlierIf(gauge('mapCarried'), cause);
  const copies = gauge('copies');
  // tfjs-node copies arrays to the last GPU, and runs its ops on the first.
  const isFurtherGpu = /^gpu:[1-9]/.test(device);
  const copied = isFurtherGpu ? 'buffers of tensors listed on the first GPU' : 'copies of int32 tensors on the host';
  // An older capture has no gauge for the copies.
  const unowned = isFurtherGpu && copies === null ? copied : 'native buffers that no tensor owns';
  const uncounted = meter.missesSmallBlocks ? less(onDeviceBytes, requested) : null;
  return [
    [mark('padding'), gauge('padding')],
    [copied, copies],
    [mark(unowned), less(requested, onDeviceBytes + (copies ?? 0))],
    [mark('blocks under 4 KiB, not counted'), uncounted && -uncounted],
    elsewhere(measured),
  ];
}

function processHeapParts(measured: Measured): Part[] {
  const { gauge, tensorBytes, onDeviceBytes } = measured;
  // Tensors that are still in JavaScript are among the array buffers, wherever those are counted.
  const buffers = gauge('buffers');
  return [
    ['padding, estimated', gauge('pagePadding')],
    ["TensorFlow's own records, estimated", gauge('records')],
    buffers === null ? elsewhere(measured) : ["JavaScript's own buffers", less(buffers, tensorBytes - onDeviceBytes)],
    ["V8's working memory", gauge('v8')],
  ];
}

function gpuPoolParts({ gauge, allocatedBytes, tensorBytes, onDeviceBytes }: Measured): Part[] {
  const bytes = (name: string): number => gauge(name) ?? 0;
  const ofTensors = allocatedBytes - bytes('free') - bytes('kernels') - bytes('earlier') - bytes('padding');
  return [
    // WebGPU gives a tensor that is over its limit a buffer with no memory.
    [bytes('padding') < 0 ? 'tensors that the GPU refused' : 'packing and padding', bytes('padding')],
    ['free pool', bytes('free') - bytes('freedByKernels')],
    ["kernels' intermediates, back in the pool", bytes('freedByKernels')],
    ["kernels' intermediates, in use", bytes('kernels')],
    ['disposed tensors that wait for the GPU', less(ofTensors, onDeviceBytes)],
    ['tensors from before tracking began', bytes('earlier')],
    ['data still on the CPU', onDeviceBytes - tensorBytes],
  ];
}

const PARTS: Record<Meter['covers'], (measured: Measured) => Part[]> = {
  // Only a pool keeps a peak of its own.
  'native-memory': (measured) => (measured.gauge('peak') === null ? processHeapParts(measured) : poolParts(measured)),
  'wasm-heap': (measured) => [
    elsewhere(measured),
    ['free heap and the runtime', less(measured.allocatedBytes, measured.onDeviceBytes)],
  ],
  'gpu-pool': gpuPoolParts,
  'array-buffers': ({ allocatedBytes, tensorBytes }) => [
    ["JavaScript's own buffers", less(allocatedBytes, tensorBytes)],
  ],
};

function beyondOf(gauge: Gauge, reading: Reading): Part[] {
  const ofMap = (cause: string): string => earlierIf(gauge('mapCarried'), cause);
  const ofCard = (cause: string): string => earlierIf(gauge('cardCarried'), cause);
  const context = gauge('context');
  return [
    [ofMap('free in the pool'), less(gauge('pool'), gauge('allocated'))],
    [ofMap('largest free chunk'), gauge('largestFree')],
    [earlierIf(gauge('carried'), 'freed, and kept by malloc'), gauge('kept')],
    ['held before the first tensor', gauge('base') || null],
    context === null ? [ofCard('pool and CUDA context'), gauge('cardOwn')] : [ofCard('CUDA context'), context],
    [ofCard('other processes'), gauge('cardOthers')],
    [ofCard('free on the card'), gauge('cardFree')],
    [earlierIf(reading.rssCarried ?? null, 'RSS'), reading.rss ?? null],
  ];
}

function known(parts: Part[]): GapPart[] {
  return parts.flatMap(([cause, bytes]) => (bytes === null ? [] : [{ cause, bytes }]));
}

/** Splits the difference between a device's allocated memory and its tensors by cause. */
export function explainGap(info: DeviceInfo, tensorBytes: number, reading: Reading): Gap {
  const gauge: Gauge = (name) => gaugeOf(reading, info.device, name);
  const allocatedBytes = gauge('allocated');
  const beyond = known(beyondOf(gauge, reading));
  if (allocatedBytes === null) return { allocatedBytes, allocatedSource: null, gap: [], beyond };
  const meter = meterNamed(info.source);
  const onDeviceBytes = tensorBytes - (gauge('offDevice') ?? 0);
  const measured = { device: info.device, meter, gauge, allocatedBytes, tensorBytes, onDeviceBytes };
  const parts = known(PARTS[meter.covers](measured)).filter(({ bytes }) => bytes !== 0);
  const unexplained = parts.reduce((rest, { bytes }) => rest - bytes, allocatedBytes - tensorBytes);
  return {
    allocatedBytes,
    allocatedSource: info.source && earlierIf(gauge('carried'), info.source),
    gap: [...parts, { cause: UNEXPLAINED, bytes: unexplained }],
    beyond,
  };
}
