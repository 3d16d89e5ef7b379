import { addCounts, type KindCounts, type LiveSet } from '../live-set.js';
import type { Analysis, MeasuredProfile, Recording } from '../profile.js';
import type { CaptureRecord } from '../records.js';
import type { Stack } from '../source-lines.js';
import { formatCount } from '../units.js';
import { CallKeys } from './call-keys.js';
import { causeOf } from './cause.js';
import type { Buildup, CallFacts, MemorySample, Progress } from './evidence.js';
import { addHeadroom } from './headroom.js';
import { judge } from './judge.js';
import { memoryFindings } from './memory-findings.js';
import { poolFindings } from './pool-growth.js';
import type { LeakFinding, LeakReport } from './report.js';
import type { Judgement } from './rules.js';
import type { GrowingCall, RunState } from './signs.js';
import { isSameCall } from './stacks.js';
import { type FlaggedCall, tensorFindings, tensorsOf } from './tensor-findings.js';
import { crashNote, endingOf, LEAST_ITERATIONS, ranked, verdictOf } from './verdict.js';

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

/** Gathers the tracker's evidence, and draws the verdict from it. */
export class LeakAnalysis implements Analysis {
  readonly #keys = new CallKeys();
  readonly #calls = new Map<number, KnownCall>();
  readonly #buildups = new Map<string, Buildup & { frames: Stack }>();
  readonly #samples: MemorySample[] = [];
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
      this.#samples.push(record);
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
    const memory = { samples: this.#samples, buildups: [...this.#buildups.values()] };
    const isLongEnough = iterations >= LEAST_ITERATIONS;
    const findings = ranked([
      ...tensorFindings(this.#flag(this.#live?.counts ?? new Map(), byRules), run),
      ...[...this.#poolFindings.values()].flat(),
      // A dry run's tensors take no memory, so its readings are of the stand-in.
      ...(recording.run.planned ? [] : memoryFindings(memory, run)),
    ]);
    addHeadroom(findings, recording);
    const verdict = verdictOf(findings, isLongEnough && (ending === 'finished' || ending === 'stopped'));
    return { verdict, findings, iterations, notes: notesOn(findings, iterations, recording) };
  }

  /** The findings for tensors that are already known to have leaked. */
  explain(leaked: KindCounts): LeakFinding[] {
    const run: RunState = { ...this.#progress, isCutShort: false, ranOutOfMemory: false };
    const flagged = this.#flag(leaked, () => 'leak');
    return ranked(tensorFindings(flagged, run)).map((finding) => ({ ...finding, growth: null }));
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
    const flagged: FlaggedCall[] = [];
    for (const { facts, stack, causeStack } of this.#calls.values()) {
      const key = this.#keys.of(stack);
      const kinds = byKey.get(key)?.kinds ?? new Map();
      const live = tensorsOf(kinds);
      if (live <= 0) continue;
      const call = { facts, stack, live, cause: causeOf(facts, stack, live) };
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
