import type { WebGpuBackend, WebGpuBuffer, WebGpuTexture } from '../../tfjs/gpu-backends.js';
import type { FoundAs } from '../buffers/gpu-pool.js';
import { afterEach, foundAs, type GpuParts, listen } from './gpu-parts.js';

/** The backend's only textures are those of `fromPixels`, in rgba8unorm. It counts them at 16 bytes a texel. */
const TEXEL_BYTES = 4;
/** GPUBufferUsage.STORAGE: shaders are given the buffer. */
const STORAGE = 0x80;

export function hookWebGpu(backend: WebGpuBackend, parts: GpuParts): void {
  const { patches, pool, failures } = parts;
  const { bufferManager, textureManager, device } = backend;
  const { maxBufferSize, maxStorageBufferBindingSize, maxTextureDimension2D } = device.limits;
  const refused = { source: 'gpu-limit', device: pool.device, requestedShape: null, requestInferred: false } as const;

  // Neither of these throws when it is too large. The call gives an invalid object, which reads as zeros.
  const addBuffer = (buffer: WebGpuBuffer, use: FoundAs): void => {
    const { size, usage } = buffer;
    const limitBytes = usage & STORAGE ? Math.min(maxBufferSize, maxStorageBufferBindingSize) : maxBufferSize;
    pool.add(buffer, `${size}_${usage}`, size > maxBufferSize ? 0 : size, use);
    // Reading such a buffer back asks for another as large, which says nothing new.
    if (size > limitBytes && usage & STORAGE && use === 'kernel')
      failures.refused({ ...refused, requestedBytes: size, limitBytes });
  };
  const addTexture = (texture: WebGpuTexture, use: FoundAs): void => {
    const { width, height } = texture;
    const requestedBytes = width * height * TEXEL_BYTES;
    const isTooLarge = Math.max(width, height) > maxTextureDimension2D;
    pool.add(texture, `${width}x${height}`, isTooLarge ? 0 : requestedBytes, use);
    const sides = { width, height, longest: maxTextureDimension2D };
    if (isTooLarge && use === 'kernel') failures.refused({ ...refused, requestedBytes, texture: sides });
  };

  const { used, free } = foundAs(parts);
  for (const buffer of [...bufferManager.freeBuffers.values()].flat()) addBuffer(buffer, free);
  for (const buffer of [...bufferManager.usedBuffers.values()].flat()) addBuffer(buffer, used);
  for (const texture of [...textureManager.freeTextures.values()].flat()) addTexture(texture, free);
  for (const texture of [...textureManager.usedTextures.values()].flat()) addTexture(texture, used);
  pool.programs = Object.keys(backend.pipelineCache).length;

  afterEach(patches, bufferManager, 'acquireBuffer', (buffer: WebGpuBuffer) => {
    if (!pool.reuse(buffer)) addBuffer(buffer, 'kernel');
  });
  afterEach(patches, textureManager, 'acquireTexture', (texture: WebGpuTexture) => {
    if (!pool.reuse(texture)) addTexture(texture, 'kernel');
  });
  afterEach(patches, bufferManager, 'releaseBuffer', (_, [buffer]: [object]) => pool.release(buffer));
  afterEach(patches, textureManager, 'releaseTexture', (_, [texture]: [object]) => pool.release(texture));
  // The program may empty the pool itself, since the backend has no way to.
  for (const type of ['GPUBuffer', 'GPUTexture']) {
    afterEach(patches, Reflect.get(globalThis, type).prototype, 'destroy', (_, _args, self) => pool.destroy(self));
  }
  for (const method of ['createComputePipeline', 'createComputePipelineAsync']) {
    afterEach(patches, device, method, () => pool.addProgram());
  }

  void device.lost.then(() => patches.runSynced(() => backend.disposed || failures.gpuFailed('gpu-lost', pool.device)));
  listen(device, 'uncapturederror', patches, (event) => {
    if (Reflect.get(event, 'error')?.constructor.name === 'GPUOutOfMemoryError')
      failures.gpuFailed('gpu-full', pool.device);
  });
}
