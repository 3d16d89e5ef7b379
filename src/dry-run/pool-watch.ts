import type { TraceFacts, WhatIfs } from '../core/plan/plan.js';
import { PoolLog, WORKSPACE } from '../core/plan/pool-use.js';
import { bytesPerElement } from '../tfjs/native-views.js';
import { cpuScratchOf, gpuScratchOf, isConvolution } from '../tfjs/scratch.js';
import { sizeOf } from '../tfjs/shapes/operand.js';
import { type Backend, isNativeBackend } from '../tfjs/types.js';
import type { Listener } from '../tracker/activity/listener.js';
import type { Entry } from '../tracker/ledger/entries.js';
import { ShapeBinding } from './shape-binding.js';

/** Lists the blocks that a run would take from a card's pool, and from the one that rehearses it on the CPU. */
export class PoolWatch implements Listener {
  readonly #gpu: PoolLog;
  readonly #cpu = new PoolLog(true);
  readonly #frees = new WeakMap<object, (() => void)[]>();
  /** Of kernels' blocks, which are taken to shrink as activations do. */
  readonly #scale: number;

  constructor({ precision }: WhatIfs, cardPoolGrows: boolean) {
    this.#gpu = new PoolLog(cardPoolGrows);
    this.#scale = precision === 'mixed' ? 0.5 : 1;
  }

  get uses(): TraceFacts['pools'] {
    return { gpu: this.#gpu.use, cpu: this.#cpu.use };
  }

  born({ buffer }: Entry, _tensor: unknown, addedBytes: number): void {
    if (addedBytes > 0) this.#frees.set(buffer, [this.#gpu.take(addedBytes), this.#cpu.take(addedBytes)]);
  }

  dying({ buffer }: Entry): void {
    if (buffer.first !== buffer.last) return;
    for (const free of this.#frees.get(buffer) ?? []) free();
    this.#frees.delete(buffer);
  }

  firstStepBegan(): void {
    this.#gpu.endSetUp();
    this.#cpu.endSetUp();
  }

  backendStarted(backend: Backend): void {
    if (!isNativeBackend(backend) || !(backend.binding instanceof ShapeBinding)) return;
    const scaled = (blocks: number[]): number[] => blocks.map((bytes) => Math.ceil(bytes * this.#scale));
    backend.binding.onOp = (op, inputs, outputs, attrs) => {
      const axes = inputs[1]?.values as ArrayLike<number> | null;
      const kernel = { inputs: inputs.map(({ shape }) => shape), output: outputs[0]?.shape ?? [], attrs, axes };
      const results = scaled(outputs.map((output) => sizeOf(output) * bytesPerElement(output.dtype)));
      const onGpu = scaled(gpuScratchOf(op, kernel));
      this.#gpu.runKernel(results, onGpu.length > 0 && isConvolution(op) ? [...onGpu, WORKSPACE] : onGpu);
      this.#cpu.runKernel(results, scaled(cpuScratchOf(op, kernel)));
    };
  }
}
