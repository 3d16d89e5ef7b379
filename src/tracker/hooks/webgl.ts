// `tf.memory()` counts some textures four times over and others twice, so their sizes are worked out here.
import type { Texture, WebGlBackend } from '../../tfjs/gpu-backends.js';
import { addListener } from '../activity/listener.js';
import { afterEach, foundAs, type GpuParts, listen } from './gpu-parts.js';

/** By TF.js's PhysicalTextureType: one value of 16 or 32 bits, four bytes, and 2x2 values of 32 or 16 bits. */
const TEXEL_BYTES = [2, 4, 4, 16, 8];
/** WebGL 1 has no float texture with a single channel. */
const WEBGL_1_TEXEL_BYTES = [8, 16, 4, 16, 8];
const FIRST_PACKED_TYPE = 3;

function textureBytes(key: string, texelBytes: number[]): number {
  const [rows = 0, columns = 0, type = 0] = key.split('_').map(Number);
  const texels = (length: number): number => (type < FIRST_PACKED_TYPE ? length : Math.max(1, Math.ceil(length / 2)));
  return texels(rows) * texels(columns) * (texelBytes[type] ?? 0);
}

const resourceOf = (texture: Texture): object => texture.texture ?? texture;

export function hookWebGl(backend: WebGlBackend, parts: GpuParts): void {
  const { patches, pool, failures, listeners } = parts;
  const { textureManager, gpgpu } = backend;
  const texelBytes = gpgpu.gl.texStorage2D ? TEXEL_BYTES : WEBGL_1_TEXEL_BYTES;
  const lists = [
    [textureManager.usedTextures, foundAs(parts).used],
    [textureManager.freeTextures, foundAs(parts).free],
  ] as const;
  for (const [list, use] of lists) {
    for (const [key, textures] of Object.entries(list ?? {})) {
      for (const texture of textures) pool.add(resourceOf(texture), key, textureBytes(key, texelBytes), use);
    }
  }
  pool.programs = Object.keys(backend.binaryCache).length;

  afterEach(patches, textureManager, 'acquireTexture', (texture: Texture, args: [number[], unknown, boolean]) => {
    if (pool.reuse(resourceOf(texture))) return;
    const [[rows, columns], , isPacked] = args;
    // The type depends on flags, and the manager has just filed the texture under it.
    const keys = texelBytes.map((_, type) => `${rows}_${columns}_${type}_${isPacked}`);
    const key = keys.find((key) => textureManager.usedTextures?.[key]?.at(-1) === texture);
    if (key) pool.add(resourceOf(texture), key, textureBytes(key, texelBytes), 'kernel');
  });
  afterEach(patches, textureManager, 'releaseTexture', (_, [texture]: [Texture]) => pool.release(resourceOf(texture)));
  afterEach(patches, gpgpu, 'deleteMatrixTexture', (_, [resource]: [object]) => pool.destroy(resource));
  afterEach(patches, gpgpu, 'createProgram', () => pool.addProgram());
  afterEach(patches, gpgpu, 'deleteProgram', () => pool.programs--);

  // A context may be restored without its textures, so the event is needed. A page may end before the event comes.
  const noteLoss = (): unknown => backend.disposed || failures.gpuFailed('gpu-lost', pool.device);
  listen(gpgpu.gl.canvas, 'webglcontextlost', patches, noteLoss);
  addListener(listeners, { finishing: () => gpgpu.gl.isContextLost() && noteLoss() });
}
