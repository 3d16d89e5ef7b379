import type { GrowingLine } from '../../core/leaks/evidence.js';
import { LEAST_POOL_GROWTHS } from '../../core/leaks/pool-growth.js';
import type { Listener } from '../activity/listener.js';
import type { BlockSize, PoolObserver } from '../buffers/gpu-pool.js';
import type { TrackerHost } from '../host.js';
import type { Origins } from '../stacks/origins.js';
import type { KnownStack } from '../stacks/stack-table.js';

interface Parts {
  host: TrackerHost;
  origins: Origins;
}

const MOST_MARKS = 64;
/** The evidence is written again each time that the passes have grown by this factor. */
const WRITE_GROWTH = 1.05;

interface Grower extends Omit<GrowingLine, 'stack' | 'freeBytes'> {
  stack: KnownStack;
  sizes: BlockSize[];
  /** One growth in this many is marked. */
  stride: number;
}

/**
 * Gathers the evidence that a GPU's pool, or its shader programs, grow with new shapes. A pass is the GPU's work up to
 * the next read or the end of a step. A new shape flows through every later op of its pass, so all that a pass adds is
 * charged to the first line in it that met one.
 */
export class PoolWatch implements PoolObserver, Listener {
  readonly #device: string;
  readonly #parts: Parts;
  /** By the user's line, or by the call where there is none. */
  readonly #growers = new Map<object, Grower>();
  #passes = 0;
  #hasWorked = false;
  #charged: Grower | null = null;
  #nextWriteAt = 0;

  constructor(device: string, parts: Parts) {
    this.#device = device;
    this.#parts = parts;
  }

  acquired(newSize: BlockSize | null): void {
    this.#hasWorked = true;
    if (newSize) this.#grower().sizes.push(newSize);
  }

  compiled(): void {
    this.#grower().programs++;
  }

  endPass(): void {
    if (!this.#hasWorked) return;
    this.#passes++;
    this.#hasWorked = false;
    this.#charged = null;
    if (this.#passes >= this.#nextWriteAt) this.#write();
  }

  stepEnded(): void {
    this.endPass();
  }

  finishing(): void {
    this.#write();
  }

  #write(): void {
    this.#nextWriteAt = this.#passes * WRITE_GROWTH + 1;
    const growers = [...this.#growers.values()].filter(({ growths }) => growths >= LEAST_POOL_GROWTHS);
    if (growers.length === 0) return;
    const lines = growers.map(({ stack, growths, marks, last, programs, sizes }) => ({
      stack: this.#parts.origins.idOf({ stack }),
      growths,
      marks: [...marks],
      last,
      programs,
      freeBytes: sizes.reduce((bytes, size) => bytes + size.freeBytes, 0),
    }));
    this.#parts.host.emit({ type: 'pool', device: this.#device, passes: this.#passes, lines });
  }

  #grower(): Grower {
    if (this.#charged) return this.#charged;
    const { stack } = this.#parts.origins.read();
    const key = stack.line ?? stack.call;
    const grower = this.#growers.get(key) ?? {
      stack,
      growths: 0,
      marks: [],
      last: 0,
      programs: 0,
      sizes: [],
      stride: 1,
    };
    this.#growers.set(key, grower);
    this.#charged = grower;
    grower.last = this.#passes;
    if (grower.growths++ % grower.stride === 0) grower.marks.push(this.#passes);
    if (grower.marks.length > MOST_MARKS) {
      grower.marks = grower.marks.filter((_, at) => at % 2 === 0);
      grower.stride *= 2;
    }
    return grower;
  }
}
