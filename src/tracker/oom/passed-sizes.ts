import type { Extent } from '../../core/records.js';
import { elementsOf } from '../../core/snapshot.js';
import type { Engine, KernelCall, Tensor } from '../../tfjs/types.js';
import type { Ops } from '../activity/ops.js';
import type { ActivityState } from '../activity/state.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Origin } from '../stacks/origins.js';
import type { KnownStack } from '../stacks/stack-table.js';

interface Parts {
  engine: Engine;
  ledger: Ledger;
  state: ActivityState;
  ops: Ops;
}

interface Passed {
  /** The largest in the rounds before `round`, and the largest so far. */
  before: Extent | null;
  largest: Extent;
  round: number;
  earlierRounds: number;
}

/** After the first kernels, only those with a tensor this large are noted, so that small ops stay cheap. */
const FIRST_KERNELS = 3000;
const LARGE_ELEMENTS = 16_384;
const MAX_PLACES = 20_000;

function largestOf(call: KernelCall, result: unknown): Tensor | undefined {
  let largest = (Array.isArray(result) ? result[0] : result) as Tensor | undefined;
  for (const name in call.inputs) {
    const input = call.inputs[name];
    if (input && input.size > (largest?.size ?? -1)) largest = input;
  }
  return largest;
}

/** The largest tensor that each op has handled at each place, which shows whether a failing one had grown. */
export class PassedSizes {
  readonly #parts: Parts;
  /** By where in the program, by layer, and by op. Spelling out one key would cost more than the rest together. */
  readonly #places = new Map<string, Map<string | null, Map<string | null, Passed>>>();
  readonly #lines = new WeakMap<KnownStack, string>();
  readonly #latestRound = { steps: 0, scope: 0, number: 0 };
  #placeCount = 0;
  #kernels = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  isWorthNoting(call: KernelCall, result: unknown): boolean {
    return this.#kernels++ < FIRST_KERNELS || (largestOf(call, result)?.size ?? 0) >= LARGE_ELEMENTS;
  }

  note(call: KernelCall, result: unknown): void {
    const tensor = largestOf(call, result);
    const { state, ops } = this.#parts;
    if (!tensor || state.op === null) return;
    const where = this.#whereIs(ops.origin());
    const round = this.#round();
    const passed = this.#passedAt(where);
    const extent = { elements: tensor.size, shape: tensor.shape };
    if (!passed) {
      this.#add(where, { before: null, largest: extent, round, earlierRounds: 0 });
      return;
    }
    this.#enter(passed, round);
    if (extent.elements > passed.largest.elements) passed.largest = extent;
  }

  /** Null where no earlier round passed this place. `shape` is of the tensor that could not be made. */
  growthAt(
    origin: Origin,
    call: KernelCall | null,
    shape: readonly number[] | null,
  ): Record<'before' | 'now', Extent> | null {
    const passed = this.#passedAt(this.#whereIs(origin));
    if (!passed) return null;
    this.#enter(passed, this.#round());
    // With no steps, one earlier round may only be the same op earlier on the same line.
    const before = passed.earlierRounds >= (this.#parts.state.steps > 0 ? 1 : 2) ? passed.before : null;
    const input = call ? largestOf(call, undefined) : undefined;
    const largest = shape && elementsOf(shape) >= (input?.size ?? 0) ? shape : input?.shape;
    if (!before || !largest) return null;
    const now = { elements: elementsOf(largest), shape: largest };
    // A tensor this small may have passed unnoted.
    return now.elements < LARGE_ELEMENTS && now.elements > before.elements ? null : { before, now };
  }

  #passedAt(where: string): Passed | undefined {
    const { state } = this.#parts;
    return this.#places.get(where)?.get(state.place.layer)?.get(state.op);
  }

  #add(where: string, passed: Passed): void {
    if (this.#placeCount++ >= MAX_PLACES) return;
    const { state } = this.#parts;
    const layers = this.#places.get(where) ?? new Map();
    const ops = layers.get(state.place.layer) ?? new Map();
    this.#places.set(where, layers.set(state.place.layer, ops.set(state.op, passed)));
  }

  #enter(passed: Passed, round: number): void {
    if (passed.round === round) return;
    passed.before = passed.largest;
    passed.round = round;
    passed.earlierRounds++;
  }

  /** Within a step, the user's lines are only those of the call that began it, such as one `fit` of several. */
  #whereIs({ stack }: Origin): string {
    const { phase } = this.#parts.state;
    return phase === 'outside' ? this.#linesOf(stack) : phase;
  }

  /** All of the user's frames: a helper that makes tensors is another place for each of its callers. */
  #linesOf(stack: KnownStack): string {
    let lines = this.#lines.get(stack);
    if (lines === undefined) {
      lines = stack.frames.flatMap(({ owner, file, line }) => (owner === 'user' ? `${line}:${file}` : [])).join();
      this.#lines.set(stack, lines);
    }
    return lines;
  }

  /** A step, or an outermost scope. One pass through a model's ever larger layers is not growth. */
  #round(): number {
    const { engine, state, ledger } = this.#parts;
    const latest = this.#latestRound;
    const scope = engine.state.scopeStack[0]?.id ?? -ledger.clock;
    if (state.steps === latest.steps && scope === latest.scope) return latest.number;
    latest.steps = state.steps;
    latest.scope = scope;
    return ++latest.number;
  }
}
