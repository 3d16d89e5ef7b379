import { addCounts, type KindCounts, type LiveSet } from '../live-set.js';
import type { Analysis, MeasuredProfile, Recording } from '../profile.js';
import type { CaptureRecord } from '../records.js';
import type { Stack } from '../source-lines.js';
import { formatBytes, formatCount } from '../units.js';
import { CallKeys } from './call-keys.js';
import { causeOf } from './cause.js';
import { blameDisposedUses, disposedUseOf, mergeDisposedUses } from './disposed-uses.js';
import type { Buildup, CallFacts, MemorySample, Progress } from './evidence.js';
import { addHeadroom } from './headroom.js';
import { judge } from './judge.js';
import { memoryFindings, uncheckedHeapBytes } from './memory-findings.js';
import { poolFindings } from './pool-growth.js';
import type { DisposedUse, LeakFinding, LeakReport } from './report.js';
import type { Judgement } from './rules.js';
import type { GrowingCall, RunState } from './signs.js';
import { isSameCall } from './stacks.js';
import { type FlaggedCall, savedModelFinding, tensorFindings, tensorsOf } from './tensor-findings.js';
import { crashNote, endingOf, LEAST_ITERATIONS, ranked, verdictOf } from './verdict.js';

const FEW_HIGHS = 6;

interface KnownCall {
  facts: CallFacts;
  stack: Stack;
  causeStack: Stack;
}

function notesOn(findings: readonly LeakFinding[], iterations: number, { end, devices }: Recording): string[] {
  const notes: string[] = [];
  if (end && endingOf(end) === 'crashed') notes.push(crashNote(end));
  if (findings.length === 0 && iterations < LEAST_ITERATIONS) {
    const seen = iterations < 2 ? 'nothing was repeated' : `it had ${formatCount(iterations, 'iteration')}`;
    notes.push(`The run is too short to judge: ${seen}. Repeat the work a dozen times or more.`);
  } else if (findings.length === 0 && !end) {
    notes.push('Nothing has leaked so far, but the run has no recorded end: it is still going, or it was killed.');
  }
  const isOnCpuBackend = ({ device }: LeakFinding): boolean =>
    devices.some((info) => info.device === device && info.backend === 'cpu');
  if (findings.some((finding) => isOnCpuBackend(finding) && (finding.evidence.lost > 0 || !finding.evidence.checked))) {
    notes.push(
      'On the cpu backend the garbage collector frees the values of a tensor that nothing refers to, though ' +
        'tf.memory() still counts them. On any other backend they stay.',
    );
  }
  return notes;
}

function uncheckedNote(bytes: number): string {
  return (
    `The JavaScript heap rose by ${formatBytes(bytes)} as values were read, and no collection showed whether they are ` +
    'kept. Run the program under `tfjs-memlab leaks`, which finds out.'
  );
}

/** Gathers the tracker's evidence, and draws the verdict from it. */
export class LeakAnalysis implements Analysis {
  readonly #keys = new CallKeys();
  readonly #calls = new Map<number, KnownCall>();
  readonly #buildups = new Map<string, Buildup & { frames: Stack }>();
  readonly #samples: (MemorySample & { downloadFrames: Stack })[] = [];
  readonly #disposedUses = new Map<string, DisposedUse>();
  readonly #poolFindings = new Map<string, LeakFinding[]>();
  #progress: Progress = { clock: 0, steps: 0, iterations: 0 };
  #live: LiveSet | null = null;
  #ranOutOfMemory = false;

  observe(record: CaptureRecord, live: LiveSet): void {
    this.#live = live;
    if (record.type === 'growth') {
      this.#progress = { clock: record.clock, steps: record.steps, iterations: record.iterations };
      for (const stack of record.cleared) this.#calls.delete(stack);
      for (const facts of record.sources) {
        this.#calls.set(facts.stack, {
          facts,
          stack: live.stack(facts.stack),
          causeStack: live.stack(facts.causeStack),
        });
      }
    } else if (record.type === 'buildup') {
      this.#buildups.set(`${record.cause} ${record.stack}`, { ...record, frames: live.stack(record.stack) });
    } else if (record.type === 'pool') {
      this.#poolFindings.set(
        record.device,
        poolFindings(record, ({ stack }) => live.stack(stack)),
      );
    } else if (record.type === 'memory') {
      this.#samples.push({ ...record, downloadFrames: live.stack(record.downloadStack ?? null) });
    } else if (record.type === 'disposed-use') {
      const key = [record.made, record.disposed, record.used, record.isMadeInferred].join();
      this.#disposedUses.set(
        key,
        disposedUseOf(record, (id) => live.stack(id)),
      );
    } else if (record.type === 'oom') {
      this.#ranOutOfMemory = true;
    }
  }

  result({ steps, recording }: MeasuredProfile): LeakReport {
    const ending = endingOf(recording.end);
    const iterations = Math.max(steps, this.#progress.iterations);
    const run: RunState = {
      ...this.#progress,
      isCutShort: ending !== 'finished',
      ranOutOfMemory: this.#ranOutOfMemory,
    };
    const byRules = (call: GrowingCall): Judgement => judge(call, run).judgement;
    // A sample at the very end may come after the program has let go of all that it held.
    const samples = this.#samples.filter((sample) => run.isCutShort || sample.iterations < iterations);
    const memory = { samples, buildups: [...this.#buildups.values()] };
    const isLongEnough = iterations >= LEAST_ITERATIONS;
    const models = this.#flagModels(byRules).map((call) => savedModelFinding(call, run));
    const findings = ranked([
      ...models,
      ...tensorFindings(this.#flag(this.#live?.counts ?? new Map(), byRules), run),
      ...[...this.#poolFindings.values()].flat(),
      // A dry run's tensors take no memory, so its readings are of the stand-in.
      ...(recording.run.planned ? [] : memoryFindings(memory, run, models)),
    ]);
    addHeadroom(findings, recording);
    const disposedUses = mergeDisposedUses([...this.#disposedUses.values()]);
    blameDisposedUses(findings, disposedUses);
    const notes = notesOn(findings, iterations, recording);
    const unchecked = findings.length === 0 && !recording.run.planned ? uncheckedHeapBytes(samples) : 0;
    if (unchecked > 0) notes.push(uncheckedNote(unchecked));
    const verdict = verdictOf(findings, isLongEnough && !unchecked && (ending === 'finished' || ending === 'stopped'));
    return { verdict, findings, disposedUses, ...(unchecked && { uncheckedHeapBytes: unchecked }), iterations, notes };
  }

  /** The findings for tensors that are already known to have leaked. */
  explain(leaked: KindCounts): LeakFinding[] {
    const run: RunState = { ...this.#progress, isCutShort: false, ranOutOfMemory: false };
    const flagged = this.#flag(leaked, () => 'leak');
    return ranked(tensorFindings(flagged, run)).map((finding) => ({ ...finding, growth: null }));
  }

  /** Each of a call's live SavedModels is in its sample. */
  #flagModels(judgementOf: (call: GrowingCall) => Judgement): FlaggedCall[] {
    return [...this.#calls.values()].flatMap(({ facts, stack, causeStack }) => {
      if (facts.modelBytes === undefined) return [];
      const call = { facts, stack, live: facts.sample.size, cause: 'saved-model' } as const;
      const judgement = judgementOf(call);
      return judgement === 'clean' ? [] : [{ ...call, judgement, kinds: new Map(), causeStack }];
    });
  }

  /** The calls that are not clean, each with its live tensors. */
  #flag(counts: KindCounts, judgementOf: (call: GrowingCall) => Judgement): FlaggedCall[] {
    if (this.#calls.size === 0) return [];
    const byKey = new Map<string, { stack: Stack; kinds: KindCounts }>();
    for (const [kind, count] of counts) {
      const key = this.#keys.of(kind.stack);
      const group = byKey.get(key) ?? { stack: kind.stack, kinds: new Map() };
      group.kinds.set(kind, count);
      byKey.set(key, group);
    }
    const growing = new Set([...this.#calls.values()].map(({ stack }) => this.#keys.of(stack)));
    const lone = [...byKey].flatMap(([key, { stack }]) => (growing.has(key) ? [] : [stack]));
    const flagged: FlaggedCall[] = [];
    for (const { facts, stack, causeStack } of this.#calls.values()) {
      const key = this.#keys.of(stack);
      const kinds = byKey.get(key)?.kinds ?? new Map();
      const live = tensorsOf(kinds);
      if (live <= 0 && !facts.backlog) continue;
      // One more occasion matters only where there are few.
      const hasFirstPass =
        (facts.count?.highs ?? Infinity) < FEW_HIGHS && lone.some((other) => isSameCall(other, stack));
      const call = { facts, stack, live, hasFirstPass, cause: causeOf(facts, stack, live) };
      const judgement = judgementOf(call);
      if (judgement === 'clean') continue;
      flagged.push({ ...call, judgement, kinds, causeStack });
      byKey.delete(key);
    }
    // A loop's first pass may have a stack of its own. Its tensors are counted with those of the later passes.
    for (const { stack, kinds } of flagged.length > 0 ? byKey.values() : []) {
      const twin = flagged.find((call) => isSameCall(call.stack, stack));
      if (!twin) continue;
      addCounts(twin.kinds, kinds);
      twin.live += tensorsOf(kinds);
    }
    return flagged;
  }
}
