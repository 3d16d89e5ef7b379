import { BACKLOG_RULES, COUNT_RULES, type Judgement, type Rule, SIZE_RULES } from './rules.js';
import { countSigns, type GrowingCall, hasEnded, type RunState } from './signs.js';

export interface Ruling {
  /** The name of the rule that decided. */
  name: string;
  judgement: Judgement;
}

const NO_GROWTH: Ruling = { name: 'no growth', judgement: 'clean' };

function firstThatApplies<Signs>(rules: readonly Rule<Signs>[], signs: Signs): Ruling {
  return rules.find((rule) => rule.applies(signs)) ?? NO_GROWTH;
}

/** Judges a call by its count of live tensors and, where that is clean, by their size. */
export function judge(call: GrowingCall, run: RunState): Ruling {
  const { count, size, backlog, freed } = call.facts;
  const byCount = count ? firstThatApplies(COUNT_RULES, countSigns(call, count, run)) : NO_GROWTH;
  if (byCount.judgement !== 'leak' && backlog) return firstThatApplies(BACKLOG_RULES, backlog / (freed + call.live));
  if (byCount.judgement !== 'clean' || !size) return byCount;
  return firstThatApplies(SIZE_RULES, { ...size, hasEnded: hasEnded(size, run) });
}
