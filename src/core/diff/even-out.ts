import { type DeviceSnapshot, type Snapshot, tensorBytesOf, totalsOf } from '../snapshot.js';
import type { BeforeAfter } from './diff.js';

function withUnlistedChanged(snapshot: Snapshot, change: number): Snapshot | null {
  const at = snapshot.devices.findIndex(({ roundingBytes, categories, tensors }) => {
    const unlisted = categories.anonymous - totalsOf(tensors).categories.anonymous;
    return roundingBytes !== undefined && unlisted > 0 && unlisted + change >= 0;
  });
  const changed = (device: DeviceSnapshot): DeviceSnapshot => ({
    ...device,
    tensorBytes: device.tensorBytes + change,
    categories: { ...device.categories, anonymous: device.categories.anonymous + change },
  });
  const device = snapshot.devices[at];
  return device ? { ...snapshot, devices: snapshot.devices.with(at, changed(device)) } : null;
}

/**
 * Unlisted rows are known only from a rounded total. If two totals agree within rounding, those rows absorb the
 * difference.
 */
export function evenedOut({ before, after }: BeforeAfter<Snapshot>): BeforeAfter<Snapshot> {
  const growth = tensorBytesOf(after) - tensorBytesOf(before);
  const tolerance = [...before.devices, ...after.devices].reduce(
    (sum, { roundingBytes = 0 }) => sum + roundingBytes,
    0,
  );
  if (growth === 0 || Math.abs(growth) > tolerance) return { before, after };
  const evenAfter = withUnlistedChanged(after, -growth);
  return evenAfter ? { before, after: evenAfter } : { before: withUnlistedChanged(before, growth) ?? before, after };
}
