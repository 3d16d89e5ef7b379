// The post-mortem of WebGL and WebGPU in words. Neither says how much memory there is, nor throws when it runs out.
import { METERS } from '../../src/core/meters.js';
import { type Profile, snapshotLabelled } from '../../src/core/profile.js';
import { bytesOf, type DeviceSnapshot } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatCount } from '../../src/core/units.js';
import type { Case, Wording } from './out-of-memory-wording.js';

interface GpuWording extends Wording {
  /** What happened, where no request is known. */
  event: string | null;
}

function overTheLimit({ failure, limitBytes }: Case, isWebGl: boolean): GpuWording {
  const texture = failure?.texture;
  const limit = texture
    ? `That takes a texture of ${texture.width} x ${texture.height}, and this GPU allows ${texture.longest} a side.`
    : `This GPU allows at most ${formatBytes(limitBytes)} in one buffer.`;
  const effect = isWebGl ? '' : ' WebGPU threw nothing: that tensor, and all that is made from it, reads as zeros.';
  return {
    title: `a ${texture ? 'texture' : 'buffer'} over the GPU's limit`,
    event: null,
    evidence: limit + effect,
    advice: 'Split that tensor: use a smaller batch or image, or work in tiles. Freeing other memory does not help.',
  };
}

function loss(found: Case, isWebGl: boolean, device: DeviceSnapshot | undefined, steps: number): GpuWording {
  const { failure, cause, leaked, inUseBytes, cwd } = found;
  const isFull = failure?.source === 'gpu-full';
  const poolBytes = bytesOf(device?.gap.filter((part) => part.cause.includes('pool')) ?? []);
  const held = `the backend held ${formatBytes(inUseBytes)}, of which ${formatBytes(poolBytes)} was its free pool`;
  const from = leaked?.site ? ` from ${formatSite(leaked.site, cwd)}` : '';
  const leak = ` ${formatBytes(leaked?.bytes ?? null)} of tensors${from} had piled up, undisposed.`;
  const why = isFull
    ? 'WebGPU reported that it was out of memory.'
    : "The browser does not say. A GPU that runs out of memory ends so, and so does a driver's reset.";
  let advice = 'If that is much for this GPU, use a smaller input, batch or model.';
  if (poolBytes > (inUseBytes ?? 0) / 2) advice = 'Use fewer different shapes, since the pool keeps memory for each.';
  if (cause === 'leak') advice = 'Dispose those tensors, or make them inside tf.tidy().';
  return {
    title: isFull ? 'the GPU was full' : `the ${isWebGl ? 'WebGL context' : 'WebGPU device'} was lost`,
    event: `After ${formatCount(steps, 'step')}, ${held}. No later result can be trusted: it may read as zeros, with no error.`,
    evidence: cause === 'leak' ? why + leak : why,
    advice,
  };
}

export function gpuWordingOf(found: Case, profile: Profile): GpuWording {
  const device = snapshotLabelled(profile, 'oom')?.devices.find(({ device }) => device === found.failure?.device);
  const isWebGl =
    profile.recording?.devices.some(
      (info) => info.device === found.failure?.device && info.source === METERS.webgl.name,
    ) ?? false;
  return found.failure?.source === 'gpu-limit'
    ? overTheLimit(found, isWebGl)
    : loss(found, isWebGl, device, profile.steps);
}
