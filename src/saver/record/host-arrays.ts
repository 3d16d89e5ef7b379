// A tensor can lie in a typed array that the program still has: one that it passed to `tf.tensor`, or got from
// `dataSync`. If the program writes to that array, a kernel that was put off must still read what it held before.
import { elementsOf } from '../../core/snapshot.js';
import { isNativeBackend, type NativeBackend, type Tensor, type TensorInfo } from '../../tfjs/types.js';
import { type BackendTraits, hostArrayOf } from '../backends.js';
import type { Store, Values } from '../engine-types.js';
import { mayBeView } from './deferrable.js';

/** A shorter array counts as exposed, since to copy it now and then costs less than to know better. */
const MIN_PRIVATE_SIZE = 1024;

interface Binding {
  createTensor(shape: number[], dtype: number, values: Values): number;
  tensorDataSync(id: number): Values;
  deleteTensor(id: number): void;
}

function bytesOf({ buffer, byteOffset, byteLength }: Values): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/** By their bits, so that NaN equals itself and -0 differs from 0. */
export function areSameBits(a: Values, b: Values): boolean {
  if (a.byteLength !== b.byteLength) return false;
  const wordsOf = (values: Values): Values =>
    values.BYTES_PER_ELEMENT === 4 ? new Int32Array(values.buffer, values.byteOffset, values.length) : values;
  const [left, right] = [wordsOf(a), wordsOf(b)];
  for (let at = 0; at < left.length; at++) if (left[at] !== right[at]) return false;
  return true;
}

/**
 * TensorFlow uses an array where it lies if its address suits, and copies it otherwise. JavaScript cannot see an
 * address, so this uploads the first element, flips a bit of it for a moment, and sees whether TensorFlow's flips too.
 */
function wouldShare(backend: NativeBackend, dataId: object, values: Values): boolean {
  const binding = backend.binding as Binding;
  const first = values.subarray(0, 1);
  const id = binding.createTensor([1], Reflect.get(Object(backend.tensorMap.data.get(dataId)), 'dtype'), first);
  const bytes = bytesOf(first);
  const before = bytes[0] ?? 0;
  bytes[0] = before ^ 1;
  const seen = bytesOf(binding.tensorDataSync(id))[0];
  bytes[0] = before;
  binding.deleteTensor(id);
  return seen !== before;
}

/** Knows which data the program can write to. All of it is exposed until it is shown to be private. */
export class HostArrays {
  readonly #backend: Store;
  readonly #traits: BackendTraits;
  readonly #native: NativeBackend | null;
  readonly #private = new WeakSet<object>();

  constructor(backend: Store, traits: BackendTraits) {
    this.#backend = backend;
    this.#traits = traits;
    this.#native = isNativeBackend(backend) ? backend : null;
  }

  isExposed({ dataId }: TensorInfo): boolean {
    return !this.#private.has(dataId) && (this.#native !== null || this.#arrayOf(dataId) !== null);
  }

  /** New data is private, unless it may lie in exposed data of these `sources`. */
  noteMade(made: TensorInfo, sources: readonly TensorInfo[] = [], kernel = ''): void {
    if (elementsOf(made.shape) < MIN_PRIVATE_SIZE) return;
    if (sources.some((source) => mayBeView(kernel, source, made) && this.isExposed(source))) return;
    this.#private.add(made.dataId);
  }

  /** Called as the program reads data. Says whether it gets the backend's own array. */
  noteRead(dataId: object): boolean {
    if (this.#arrayOf(dataId) === null) return false;
    this.#private.delete(dataId);
    return true;
  }

  /** TensorFlow takes a tensor's values from JavaScript at its first op, and that is so for a deferred op too. */
  upload(tensor: Tensor): void {
    if (this.#native && this.#arrayOf(tensor.dataId)) this.#native.getInputTensorIds([tensor]);
  }

  /** Data that TensorFlow copies is private from then on. */
  beforeUpload({ dataId, shape }: TensorInfo): void {
    // An int64 scalar of tfjs-node's own has no shape.
    if (!this.#native || elementsOf(shape ?? []) < MIN_PRIVATE_SIZE || this.#private.has(dataId)) return;
    const values = this.#arrayOf(dataId);
    // Another thread could see the flipped bit of a shared buffer.
    if (!values || 'grow' in values.buffer) return;
    if (values.length === 0 || !wouldShare(this.#native, dataId, values)) this.#private.add(dataId);
  }

  /** What exposed data holds now. Null where that has moved to a GPU. */
  contentsOf(dataId: object): Values | null {
    return this.#native ? this.#backend.readSync(dataId) : this.#arrayOf(dataId);
  }

  isUnchanged(dataId: object, snapshot: Values): boolean {
    const contents = this.contentsOf(dataId);
    return contents !== null && areSameBits(contents, snapshot);
  }

  #arrayOf(dataId: object): Values | null {
    return hostArrayOf(this.#backend, this.#traits, dataId);
  }
}
