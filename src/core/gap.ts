// docs/gap.md says what each part means, and which gauges it is drawn from.
import { type DeviceInfo, gaugeOf, type Reading } from './reading.js';
import type { DeviceSnapshot, GapPart } from './snapshot.js';

export type Gap = Pick<DeviceSnapshot, 'allocatedBytes' | 'allocatedSource' | 'gap' | 'beyond'>;

type Gauge = (name: string) => number | null;
type Part = [cause: string, bytes: number | null];

/** Ends the name of a figure that the clock did not allow at this moment, and that comes from a like one. */
export const READ_EARLIER = ', read earlier';

function earlierIf(carried: number | null, text: string): string {
  return carried === 1 ? text + READ_EARLIER : text;
}

function less(bytes: number | null, taken: number | null): number | null {
  return bytes === null || taken === null ? null : Math.max(0, bytes - taken);
}

function poolParts({ device, source }: DeviceInfo, gauge: Gauge, onDeviceBytes: number): Part[] {
  const requested = gauge('requested');
  const mark = (cause: string): string => earlierIf(gauge('mapCarried'), cause);
  // tfjs-node copies arrays to the last GPU, and runs its ops on the first.
  const unowned = /^gpu:[1-9]/.test(device)
    ? 'buffers of tensors listed on the first GPU'
    : 'native buffers that no tensor owns';
  const parts: Part[] = [
    [mark('padding'), gauge('padding')],
    [mark(unowned), less(requested, onDeviceBytes)],
  ];
  const uncounted = source === 'MKL allocator' ? less(onDeviceBytes, requested) : null;
  return uncounted ? [...parts, [mark('blocks under 4 KiB, not counted'), -uncounted]] : parts;
}

function partsOf(info: DeviceInfo, gauge: Gauge, allocatedBytes: number, tensorBytes: number): Part[] {
  if (info.source === 'array buffers') return [["JavaScript's own buffers", less(allocatedBytes, tensorBytes)]];
  const offDeviceBytes = gauge('offDevice') ?? 0;
  const onDeviceBytes = tensorBytes - offDeviceBytes;
  const elsewhere: Part = ['tensors in JavaScript or on the host', -offDeviceBytes];
  if (info.source === 'wasm heap')
    return [elsewhere, ['free heap and the runtime', less(allocatedBytes, onDeviceBytes)]];
  if (gauge('peak') !== null) return [...poolParts(info, gauge, onDeviceBytes), elsewhere];
  // Tensors that are still in JavaScript are among the array buffers, wherever those are counted.
  const buffers = gauge('buffers');
  return [
    ['padding, estimated', gauge('pagePadding')],
    ["TensorFlow's own records, estimated", gauge('records')],
    buffers === null ? elsewhere : ["JavaScript's own buffers", less(buffers, offDeviceBytes)],
    ["V8's working memory", gauge('v8')],
  ];
}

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
  const parts = known(partsOf(info, gauge, allocatedBytes, tensorBytes)).filter(({ bytes }) => bytes !== 0);
  const unexplained = parts.reduce((rest, { bytes }) => rest - bytes, allocatedBytes - tensorBytes);
  return {
    allocatedBytes,
    allocatedSource: info.source && earlierIf(gauge('carried'), info.source),
    gap: [...parts, { cause: 'unexplained', bytes: unexplained }],
    beyond,
  };
}
