import { infer, MissingRuleError } from '../tfjs/shapes/infer.js';
import type { Attrs, Operand } from '../tfjs/shapes/operand.js';
import { valuesOf } from './hollow-arrays.js';
import { readValues } from './made-up-values.js';

/** As numbered in TensorFlow's C API. */
const DTYPE_CODES = { float32: 1, int32: 3, uint8: 4, string: 7, complex64: 8, int64: 9, bool: 10, resource: 20 };
const DTYPE_NAMES = new Map(Object.entries(DTYPE_CODES).map(([name, code]) => [code, name]));

export interface OpAttr {
  name: string;
  type: number;
  value: unknown;
}

interface Handle {
  id: number;
  shape: number[];
  dtype: number;
}

export function dtypeNamed(code: unknown): string {
  return DTYPE_NAMES.get(Number(code)) ?? 'unknown';
}

/**
 * Stands in for tfjs-node's native binding. The real backend runs on top of it, so its composite kernels make the
 * same temporaries as in a real run.
 */
export class ShapeBinding {
  readonly TF_Version = 'dry run';
  readonly TF_FLOAT = DTYPE_CODES.float32;
  readonly TF_INT32 = DTYPE_CODES.int32;
  readonly TF_INT64 = DTYPE_CODES.int64;
  readonly TF_BOOL = DTYPE_CODES.bool;
  readonly TF_COMPLEX64 = DTYPE_CODES.complex64;
  readonly TF_STRING = DTYPE_CODES.string;
  readonly TF_RESOURCE = DTYPE_CODES.resource;
  readonly TF_UINT8 = DTYPE_CODES.uint8;
  readonly TF_ATTR_STRING = 0;
  readonly TF_ATTR_INT = 1;
  readonly TF_ATTR_FLOAT = 2;
  readonly TF_ATTR_BOOL = 3;
  readonly TF_ATTR_TYPE = 4;
  readonly TF_ATTR_SHAPE = 5;
  /** Is told of each op, before its outputs become tensors. */
  onOp: ((op: string, inputs: Operand[], outputs: Operand[], attrs: Attrs) => void) | null = null;
  readonly #tensors = new Map<number, Operand>();
  #lastId = 0;

  isUsingGpuDevice(): boolean {
    return false;
  }

  createTensor(shape: number[], dtype: number, values: object): number {
    return this.#add({ shape, dtype: dtypeNamed(dtype), values: valuesOf(values) });
  }

  deleteTensor(id: number): void {
    this.#tensors.delete(id);
  }

  tensorDataSync(id: number): object {
    return readValues(this.#tensor(id));
  }

  executeOp(op: string, opAttrs: OpAttr[], inputIds: number[]): Handle[] {
    const attrs: Record<string, unknown> = {};
    for (const { name, type, value } of opAttrs) attrs[name] = type === this.TF_ATTR_TYPE ? dtypeNamed(value) : value;
    const inputs = inputIds.map((id) => this.#tensor(id));
    const outputs = infer(op, inputs, attrs);
    this.onOp?.(op, inputs, outputs, attrs);
    return outputs.map((output) => ({
      id: this.#add(output),
      shape: [...output.shape],
      dtype: DTYPE_CODES[output.dtype as keyof typeof DTYPE_CODES],
    }));
  }

  getNumOfTensors(): number {
    return this.#tensors.size;
  }

  getNumOfSavedModels(): number {
    return 0;
  }

  loadSavedModel(): never {
    throw new MissingRuleError('loadSavedModel, whose graph runs inside TensorFlow');
  }

  #add(tensor: Operand): number {
    this.#tensors.set(++this.#lastId, tensor);
    return this.#lastId;
  }

  #tensor(id: number): Operand {
    const tensor = this.#tensors.get(id);
    if (!tensor) throw new Error(`Input Tensor ID not referenced (tensor_id: ${id})`);
    return tensor;
  }
}
