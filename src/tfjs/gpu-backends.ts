// The parts of the WebGL and WebGPU backends that the tracker touches.
import type { Backend, DataStorage, TensorInfo } from './types.js';

/** What a GPU backend knows of one `dataId`. */
export interface GpuData {
  /** Set until a shader first reads the data, and again after a download. */
  values?: ArrayBufferView | Uint8Array[] | null;
  complexTensorInfos?: { real: TensorInfo; imag: TensorInfo };
}

/** Early releases of TF.js 3 have the bare WebGL texture in this one's place. */
export interface Texture {
  texture?: object;
}

export interface WebGlData extends GpuData {
  texture?: Texture | null;
  texShape?: [number, number] | null;
  /** Set where the texture is another tensor's. */
  slice?: object | null;
}

/** Keyed by `ROWS_COLUMNS_TYPE_ISPACKED`. Null once the backend is disposed. */
export type TextureLists = Record<string, Texture[]> | null;

export interface WebGlBackend extends Backend {
  disposed: boolean;
  texData: DataStorage<WebGlData>;
  binaryCache: object;
  textureManager: { usedTextures: TextureLists; freeTextures: TextureLists };
  gpgpu: { gl: { canvas: EventTarget; texStorage2D?: unknown; isContextLost(): boolean } };
}

export interface WebGpuBuffer {
  size: number;
  usage: number;
}

export interface WebGpuTexture {
  width: number;
  height: number;
}

export interface WebGpuData extends GpuData {
  resource?: object | null;
  /** The buffer is the program's own. */
  external?: boolean;
}

export interface WebGpuBackend extends Backend {
  disposed: boolean;
  tensorMap: DataStorage<WebGpuData>;
  pipelineCache: object;
  bufferManager: Record<'usedBuffers' | 'freeBuffers', Map<string, WebGpuBuffer[]>>;
  textureManager: Record<'usedTextures' | 'freeTextures', Map<string, WebGpuTexture[]>>;
  device: Partial<EventTarget> & {
    lost: Promise<{ message: string }>;
    limits: Record<'maxBufferSize' | 'maxStorageBufferBindingSize' | 'maxTextureDimension2D', number>;
  };
}

export function isWebGlBackend(backend: Backend): backend is WebGlBackend {
  return 'texData' in backend && 'gpgpu' in backend;
}

export function isWebGpuBackend(backend: Backend): backend is WebGpuBackend {
  return 'bufferManager' in backend && 'pipelineCache' in backend;
}
