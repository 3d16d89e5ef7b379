import { BACKLOG_SHARE, type CallFacts, type Progress, type Sample } from '../../core/leaks/evidence.js';
import { MIB } from '../../core/units.js';
import type { Engine } from '../../tfjs/types.js';
import type { TrackerHost } from '../host.js';
import type { Origins } from '../stacks/origins.js';
import type { NonTensorGrowth } from './non-tensor-growth.js';
import type { WatchedCall } from './watched-call.js';

interface Parts {
  engine: Engine;
  host: TrackerHost;
  origins: Origins;
  nonTensors: NonTensorGrowth;
}

/** More scopes than this, left open at once, are no program's design. */
const MAX_PLAUSIBLE_SCOPES = 3;
/** Where nothing else has changed, the run's progress is written at this growth. */
const PROGRESS_GROWTH = 1.02;
const SCALAR_BYTES = 4;
/** A backlog that waited for the collector is worth a word from this size, though a collection cleared it in the end. */
const LARGE_BACKLOG = { tensors: 64, bytes: 32 * MIB };

/** The median, since the first load also takes what TensorFlow sets up once. */
function medianBytesOf({ sampled }: WatchedCall): number {
  const sizes = [...sampled].map(({ buffer }) => buffer.bytes).sort((a, b) => a - b);
  return sizes[(sizes.length - 1) >> 1] ?? 0;
}

/** Writes what is known of the growing calls to the capture. A steady run writes next to nothing. */
export class GrowthWriter {
  readonly #parts: Parts;
  readonly #written = new Map<WatchedCall, { stack: number; text: string }>();
  #writtenClock = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get hasSuspects(): boolean {
    return this.#written.size > 0;
  }

  /** `isWanted` picks calls to write even though they do not grow. */
  write(
    calls: Iterable<WatchedCall>,
    now: Progress,
    isFinal: boolean,
    isWanted?: (call: WatchedCall) => boolean,
  ): void {
    const changed: CallFacts[] = [];
    const cleared: number[] = [];
    let depths: Map<number, number> | undefined;
    const depthOfScope = (id: number): number | undefined => {
      depths ??= new Map(this.#parts.engine.state.scopeStack.map((scope, depth) => [scope.id, depth]));
      return depths.get(id);
    };
    for (const call of calls) {
      const facts = this.#factsOf(call, call.sample(isFinal), isWanted?.(call) ?? false, depthOfScope);
      const before = this.#written.get(call);
      if (facts) {
        // A call that goes on freeing all that it makes is no news.
        const text = JSON.stringify({ ...facts, freed: 0 });
        if (text !== before?.text) changed.push(facts);
        this.#written.set(call, { stack: facts.stack, text });
      } else if (before) {
        cleared.push(before.stack);
        this.#written.delete(call);
      }
    }
    const isNews = changed.length + cleared.length > 0 || now.clock > this.#writtenClock * PROGRESS_GROWTH;
    if (!isNews && !isFinal) return;
    this.#writtenClock = now.clock;
    this.#parts.host.emit({ type: 'growth', ...now, sources: changed, cleared });
  }

  #factsOf(
    call: WatchedCall,
    sample: Sample,
    isWanted: boolean,
    depthOfScope: (id: number) => number | undefined,
  ): CallFacts | null {
    const { origins, nonTensors, engine } = this.#parts;
    const isGrowing = call.mayBeGrowing || call.isLosing(sample);
    const backlog = call.traits.has('finalized') ? Math.max(call.earlierHigh, call.count.highest) : 0;
    const isBacklogLarge =
      backlog >= LARGE_BACKLOG.tensors &&
      (backlog * call.size.highest >= LARGE_BACKLOG.bytes || backlog >= BACKLOG_SHARE * (call.freed + call.live));
    if (!isGrowing && !call.isSwelling && !isBacklogLarge && !isWanted) return null;
    const stack = origins.idOf(call);
    if (stack === null) return null;

    const traits = new Set(call.traits);
    if (call.stack.call.isTfjsAlone && call.size.highest <= SCALAR_BYTES) traits.add('tfjs-scalar');
    if (call.isAbandoning) traits.add('abandoned');
    let { causeStack } = call;
    const scopes = [...call.sampled].flatMap(({ scopeId }) => (scopeId === -1 ? [] : (depthOfScope(scopeId) ?? [])));
    if (scopes.length > sample.size / 2 && !traits.has('kept')) {
      traits.add('in-open-scope');
      if (engine.state.scopeStack.length > MAX_PLAUSIBLE_SCOPES && new Set(scopes).size > 1)
        traits.add('scopes-pile-up');
      for (const depth of scopes) causeStack ??= nonTensors.openerOf(depth)?.stack ?? null;
    }
    const onHost = [...call.sampled].filter(({ buffer }) => buffer.offDevice && !buffer.hasCopyOnGpu);
    const { count, size, freed, returns, reuseRounds, usesSinceRise } = call;
    return {
      stack,
      count: isGrowing && count.climb ? { ...count.climb } : null,
      size: call.isSwelling && size.climb ? { ...size.climb } : null,
      freed,
      returns,
      variablesMade: call.variablesAtLast - call.variablesAtFirst,
      reuseRounds,
      usesSinceRise,
      ...(onHost.length > sample.size / 2 && { isOnHost: true }),
      ...(isBacklogLarge && { backlog }),
      ...(traits.has('saved-model') && { modelBytes: medianBytesOf(call) }),
      sample,
      traits: [...traits],
      causeStack: causeStack && origins.idOf({ stack: causeStack }),
    };
  }
}
