// Tells a failed allocation from other errors, and finds what it asked for.
import type { FailureRecord } from '../../core/records.js';
import { elementsOf } from '../../core/snapshot.js';
import { bytesPerElement } from '../../tfjs/native-views.js';
import type { KernelCall } from '../../tfjs/types.js';

export type Request = Pick<
  FailureRecord,
  | 'source'
  | 'device'
  | 'requestedBytes'
  | 'requestedShape'
  | 'requestInferred'
  | 'limitBytes'
  | 'texture'
  | 'isWorkspace'
  | 'scratchBytes'
>;

/** Status 8 is RESOURCE_EXHAUSTED. The others are what a GPU's copies and libraries say. */
const NATIVE =
  /Invalid TF_Status: 8\b|Invalid TF_Status: [\s\S]*(?:Dst tensor is not initialized|_ALLOC_FAILED|OUT_OF_MEMORY)/;
/** No algorithm's workspace fitted, or the chosen one's no longer does. From 2.7 on, each one's reason follows. */
const NO_ALGORITHM =
  /Invalid TF_Status: 5\b[\s\S]*No algorithm (?:without scratch )?worked!(?:\s*$|[\s\S]*Out of memory)|convolution algorithm failed memory allocation/;
const WORKSPACE_REQUEST = /Out of memory while trying to allocate (\d+) bytes/g;
const NATIVE_REQUEST = /allocating tensor with shape\[([\d,]*)\] and type (\w+)/;
const TEXTURE = /^Requested texture size \[(\d+)x(\d+)\] greater than WebGL maximum.*\[(\d+)x/;
const NATIVE_TYPE_BYTES: Record<string, number> = { bool: 1, uint8: 1, half: 2, int64: 8, double: 8, complex64: 8 };
/** A shorter length than this is invalid for some other reason than its size. */
const LONG_ARRAY = 2 ** 30;

function broadcast(a: readonly number[], b: readonly number[]): number[] {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, at) => Math.max(a[a.length - rank + at] ?? 1, b[b.length - rank + at] ?? 1));
}

/** The result's shape, for the common kernels whose errors name none. */
function resultShapeOf({ kernelName, inputs, attrs = {} }: KernelCall): readonly number[] | null {
  const { a, b, x } = inputs;
  if (kernelName === 'Fill') return attrs.shape as number[];
  if (kernelName === 'Tile' && x) return x.shape.map((size, at) => size * ((attrs.reps as number[])[at] ?? 1));
  if ((kernelName === 'BatchMatMul' || kernelName === '_FusedMatMul') && a && b) {
    const [rows = 1, columns = 1] = [a.shape.at(attrs.transposeA ? -1 : -2), b.shape.at(attrs.transposeB ? -2 : -1)];
    return [...broadcast(a.shape.slice(0, -2), b.shape.slice(0, -2)), rows, columns];
  }
  if (Object.keys(attrs).length > 0) return null;
  if (a && b) return broadcast(a.shape, b.shape);
  return x && Object.keys(inputs).length === 1 ? x.shape : null;
}

function resultTypeOf({ kernelName = '', inputs, attrs }: KernelCall): string {
  if (/^(Less|Greater|Equal|NotEqual|Logical|Is)/.test(kernelName)) return 'bool';
  return String(attrs?.dtype ?? (inputs.a ?? inputs.x)?.dtype ?? 'float32');
}

/** The error gives the texture's sides, which say little of the tensor, and it may be one of a kernel's own. */
function textureRequestOf([width = 0, height = 0, longest = 0]: number[], call: KernelCall | null): Request {
  const requestedShape = call && resultShapeOf(call);
  const requestedBytes = requestedShape && elementsOf(requestedShape) * bytesPerElement('float32');
  const request = { requestedBytes, requestedShape, requestInferred: requestedShape !== null };
  return { source: 'gpu-limit', device: null, ...request, texture: { width, height, longest } };
}

function workspaceRequestOf(message: string): Request {
  // The most frugal algorithm would have done.
  const least = Math.min(...Array.from(message.matchAll(WORKSPACE_REQUEST), ([, bytes]) => Number(bytes)));
  const requestedBytes = Number.isFinite(least) ? least : null;
  return {
    source: 'native',
    device: null,
    requestedBytes,
    requestedShape: null,
    requestInferred: false,
    isWorkspace: true,
  };
}

/** Null where the error is not a failed allocation. `call` is the kernel that threw it, if one did. */
export function failedRequestOf(error: unknown, call: KernelCall | null): Request | null {
  const message = (error as Partial<Error> | null | undefined)?.message;
  if (typeof message !== 'string') return null;
  const sides = TEXTURE.exec(message);
  if (sides) return textureRequestOf(sides.slice(1).map(Number), call);
  if (NO_ALGORITHM.test(message)) return workspaceRequestOf(message);
  const length = Number(/^Invalid typed array length: (\d[\d.e+]*)$/.exec(message)?.[1]);
  const isArray = length >= LONG_ARRAY || message === 'Array buffer allocation failed';
  if (!isArray && !NATIVE.test(message)) return null;

  const gpu = /GPU[_:](\d+)(?:_bfc| by allocator)/.exec(message)?.[1];
  const where = { source: isArray ? 'array' : 'native', device: gpu === undefined ? null : `gpu:${gpu}` } as const;
  const [, sizes, type = ''] = NATIVE_REQUEST.exec(message) ?? [];
  if (sizes !== undefined) {
    const requestedShape = sizes === '' ? [] : sizes.split(',').map(Number);
    const requestedBytes = elementsOf(requestedShape) * (NATIVE_TYPE_BYTES[type] ?? 4);
    return { ...where, requestedBytes, requestedShape, requestInferred: false };
  }
  const expected = call && resultShapeOf(call);
  const shape = expected && (Number.isNaN(length) || elementsOf(expected) === length) ? expected : null;
  const elements = shape ? elementsOf(shape) : length;
  // With no kernel to say, it is taken for TF.js's default type.
  const bytes = elements * bytesPerElement(call ? resultTypeOf(call) : 'float32');
  const requestedBytes = Number.isInteger(bytes) ? bytes : null;
  const requestInferred = requestedBytes !== null && (Number.isNaN(length) || !call);
  return { ...where, requestedBytes, requestedShape: requestedBytes === null ? null : shape, requestInferred };
}
