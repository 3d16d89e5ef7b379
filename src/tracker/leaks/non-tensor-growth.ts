import type { LineTotals } from '../../core/records.js';
import type { Engine, KernelCall } from '../../tfjs/types.js';
import type { FastPath } from '../fast-path.js';
import type { TrackerHost } from '../host.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Origin, Origins } from '../stacks/origins.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  fastPath: FastPath;
  origins: Origins;
  ledger: Ledger;
}

/** The counts from which each is reported. Smaller ones come to a megabyte or two at most, or are no habit. */
const LEAST = { 'op-attributes': 1000, 'long-scope': 10_000, 'symbolic-apply': 1000, 'tfjs-saved-model-error': 5 };
const REPORT_GROWTH = 1.1;
const MAX_REMEMBERED_ATTRIBUTES = 16_384;
/** A normal run reads the stack of this many scopes, and then of one in this many. */
const SCOPES_READ = 32;

interface Tally {
  cause: keyof typeof LEAST;
  origin: Origin | null;
  count: number;
  bytes?: number;
  written: number;
  from: number;
}

/** Native TensorFlow builds a kernel for each set of attributes, and keeps them all. These two are given ever new ones. */
export function hasCostlyAttributes({ kernelName }: KernelCall): boolean {
  return kernelName === 'Multinomial' || kernelName === 'LeakyRelu';
}

/** Counts the things other than tensors that TF.js holds on to. */
export class NonTensorGrowth {
  readonly #parts: Parts;
  readonly #attributes = new Map<string, { seen: Set<number>; tally: Tally }>();
  readonly #applications = new WeakMap<object, Tally>();
  readonly #failedSessions = new Map<LineTotals | null, Tally>();
  /** The latest scope that was opened by hand at each depth. */
  readonly #scopes: { id: number; tally: Tally }[] = [];
  /** Those that have been reported, and may have grown since. */
  readonly #reported = new Set<Tally>();
  #scopesOpened = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** For a kernel that `hasCostlyAttributes`. */
  noteKernel({ kernelName = '', attrs }: KernelCall): void {
    if (this.#parts.engine.backendName !== 'tensorflow') return;
    const value = kernelName === 'Multinomial' ? Math.trunc(Number(attrs?.seed)) : Math.fround(Number(attrs?.alpha));
    const known = this.#attributes.get(kernelName) ?? { seen: new Set(), tally: this.#tally('op-attributes') };
    this.#attributes.set(kernelName, known);
    if (known.seen.has(value)) return;
    if (known.seen.size < MAX_REMEMBERED_ATTRIBUTES) known.seen.add(value);
    this.#add(known.tally);
  }

  /** A layer keeps a node of the graph for each time that it is applied to a symbolic tensor. */
  noteSymbolicApply(layer: object): void {
    const tally = this.#applications.get(layer) ?? this.#tally('symbolic-apply');
    this.#applications.set(layer, tally);
    this.#add(tally);
  }

  /** A SavedModel's `predict` has failed, and left so many bytes of its inputs in TensorFlow. */
  noteFailedSession(bytes: number): void {
    const origin = this.#parts.origins.read();
    const tally = this.#failedSessions.get(origin.stack.line) ?? { ...this.#tally('tfjs-saved-model-error'), origin };
    this.#failedSessions.set(origin.stack.line, tally);
    tally.bytes = (tally.bytes ?? 0) + bytes;
    this.#add(tally);
  }

  /** The program is opening a scope by hand, inside `depth` others. */
  noteScope(depth: number): void {
    const { host, origins, engine, fastPath } = this.#parts;
    // It is open already if the event is tracked late.
    const id = engine.state.scopeStack[depth]?.id ?? engine.state.nextScopeId;
    const tally = this.#tally('long-scope');
    const number = this.#scopesOpened++;
    const isSampled = host.thorough || number < SCOPES_READ || number % SCOPES_READ === 0;
    if (isSampled && !fastPath.isReplaying) tally.origin = origins.read();
    this.#scopes[depth] = { id, tally };
  }

  isOpenedByHand(depth: number): boolean {
    return this.#tallyOfScope(depth) !== undefined;
  }

  openerOf(depth: number): Origin | null {
    return this.#tallyOfScope(depth)?.origin ?? null;
  }

  /** The outermost scope lists every tensor that was made in it, disposed or not, until it ends. */
  checkScope(isFinal: boolean): void {
    const scope = this.#parts.engine.state.scopeStack[0];
    if (!scope || scope.track.length < LEAST['long-scope']) return;
    const tally = this.#tallyOfScope(0);
    const { clock } = this.#parts.ledger;
    if (!tally || clock - tally.from < clock / 2) return;
    if (!isFinal && scope.track.length < tally.count * REPORT_GROWTH) return;
    tally.count = scope.track.length;
    const disposed = scope.track.reduce((count, tensor) => count + Number(tensor.isDisposedInternal), 0);
    if (disposed >= LEAST['long-scope']) this.#write(tally, disposed);
  }

  finish(): void {
    for (const tally of this.#reported) if (tally.count > tally.written) this.#write(tally, tally.count);
  }

  #tallyOfScope(depth: number): Tally | undefined {
    const noted = this.#scopes[depth];
    return noted?.id === this.#parts.engine.state.scopeStack[depth]?.id ? noted?.tally : undefined;
  }

  #tally(cause: Tally['cause']): Tally {
    return { cause, origin: null, count: 0, written: 0, from: this.#parts.ledger.clock };
  }

  #add(tally: Tally): void {
    tally.count++;
    if (tally.count < Math.max(LEAST[tally.cause], tally.written * REPORT_GROWTH)) return;
    tally.origin ??= this.#parts.origins.read();
    this.#reported.add(tally);
    this.#write(tally, tally.count);
  }

  #write(tally: Tally, count: number): void {
    const { host, origins, ledger } = this.#parts;
    const { cause, origin, from, bytes } = tally;
    tally.written = count;
    const stack = origin && origins.idOf(origin);
    host.emit({ type: 'buildup', cause, stack, count, ...(bytes && { bytes }), from, until: ledger.clock });
  }
}
