import type { Progress, SourceFacts } from '../../core/leaks/evidence.js';
import type { Tracker } from '../tracker.js';
import type { Source } from './watched-call.js';

/** More scopes than this, left open at once, are no program's design. */
const MAX_PLAUSIBLE_SCOPES = 3;
/** Where nothing else has changed, the run's progress is written at this growth. */
const PROGRESS_GROWTH = 1.02;
const SCALAR_BYTES = 4;

/** Writes what is known of the growing sources to the capture. A steady run writes next to nothing. */
export class Testimony {
  readonly #tracker: Tracker;
  readonly #written = new Map<Source, { stack: number; text: string }>();
  #writtenClock = 0;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  get hasSuspects(): boolean {
    return this.#written.size > 0;
  }

  /** `isWanted` picks sources to write even though they do not grow. */
  write(sources: Iterable<Source>, now: Progress, isFinal: boolean, isWanted?: (source: Source) => boolean): void {
    const changed: SourceFacts[] = [];
    const cleared: number[] = [];
    let depths: Map<number, number> | undefined;
    const depthOfScope = (id: number): number | undefined => {
      depths ??= new Map(this.#tracker.engine.state.scopeStack.map((scope, depth) => [scope.id, depth]));
      return depths.get(id);
    };
    for (const source of sources) {
      const facts = this.#factsOf(source, isWanted?.(source) ?? false, depthOfScope);
      const before = this.#written.get(source);
      if (facts) {
        // A source that goes on freeing all that it makes is no news.
        const text = JSON.stringify({ ...facts, freed: 0 });
        if (text !== before?.text) changed.push(facts);
        this.#written.set(source, { stack: facts.stack, text });
      } else if (before) {
        cleared.push(before.stack);
        this.#written.delete(source);
      }
    }
    const isNews = changed.length + cleared.length > 0 || now.clock > this.#writtenClock * PROGRESS_GROWTH;
    if (!isNews && !isFinal) return;
    this.#writtenClock = now.clock;
    this.#tracker.host.emit({ type: 'growth', ...now, sources: changed, cleared });
  }

  #factsOf(source: Source, isWanted: boolean, depthOfScope: (id: number) => number | undefined): SourceFacts | null {
    const { origins, leaks, engine } = this.#tracker;
    const sample = source.sample();
    const isGrowing = source.isGrowing || source.isLosing(sample);
    if (!isGrowing && !source.isSwelling && !isWanted) return null;
    const stack = origins.idOf(source);
    if (stack === null) return null;

    const traits = new Set(source.traits);
    if (source.stack.call.isTfjsAlone && source.size.highest <= SCALAR_BYTES) traits.add('tfjs-scalar');
    let { causeStack } = source;
    const scopes = [...source.members].flatMap(({ scopeId }) => (scopeId === -1 ? [] : (depthOfScope(scopeId) ?? [])));
    if (scopes.length > sample.size / 2 && !traits.has('kept')) {
      traits.add('in-open-scope');
      if (engine.state.scopeStack.length > MAX_PLAUSIBLE_SCOPES && new Set(scopes).size > 1)
        traits.add('scopes-pile-up');
      for (const depth of scopes) causeStack ??= leaks.buildups.openerOf(depth)?.stack ?? null;
    }
    const { count, size, freed, returns, reuseRounds, usesSinceRise } = source;
    return {
      stack,
      count: isGrowing && count.climb ? { ...count.climb } : null,
      size: source.isSwelling && size.climb ? { ...size.climb } : null,
      freed,
      returns,
      variablesMade: source.variablesAtLast - source.variablesAtFirst,
      reuseRounds,
      usesSinceRise,
      sample,
      traits: [...traits],
      causeStack: causeStack && origins.idOf({ stack: causeStack }),
    };
  }
}
