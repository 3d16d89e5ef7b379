// Lowers a schedule's peak by making buffers again in place of keeping them. Each round looks at the buffers that wait
// across the peak, and evicts those that give the most for the least work, as XLA's rematerialization does.
import { Lifetimes, type Wait } from './lifetimes.js';
import { type Problem, type Schedule, scheduleOf, type Task } from './schedule.js';

/** A round takes about this share off the peak. */
const ROUND_SHARE = 0.03;
/** Evicting a buffer below this share of the peak is not worth a look. */
const MIN_SHARE = 1e-4;
const MAX_CHAIN = 32;
/** An input that is dead by then is kept alive if that takes back no more than this of the gain, or else made again. */
const TOLERANCES = [0.1, 0.6];
/** Several peaks may be level, and each takes a round. */
const MAX_IDLE_ROUNDS = 24;
/** Rounds times steps, which bounds the time that planning takes. */
const MAX_EFFORT = 6e6;
/** A lower peak must be lower by this much to be worth its work. */
const MIN_PROGRESS = 0.995;

interface Eviction {
  wait: Wait;
  /** The tasks that make the buffer again, and the buffers that they start from. */
  chain: number[];
  sources: number[];
  cost: number;
  gain: number;
  /** What it takes off the peak's own step. */
  freedBytes: number;
}

function evictionOf(problem: Problem, makers: number[], lives: Lifetimes, wait: Wait, tolerance: number): Eviction {
  const { tasks, bytes } = problem;
  const freedBytes = bytes[wait.buffer] as number;
  const gross = freedBytes * lives.weightBetween(wait.from, wait.to);
  const eviction: Eviction = { wait, chain: [], sources: [], cost: 0, gain: gross, freedBytes };
  const { chain, sources } = eviction;
  let begun = 0;
  const remake = (task: number): void => {
    const { inputs, cost } = tasks[task] as Task;
    begun++;
    for (const input of inputs) {
      const maker = makers[input] as number;
      if (sources.includes(input) || chain.includes(maker)) continue;
      const end = lives.endOfLife(input, wait.to);
      const loss = (bytes[input] as number) * lives.weightBetween(end, wait.to);
      if (loss > tolerance * gross && maker !== -1 && begun < MAX_CHAIN) {
        remake(maker);
        continue;
      }
      sources.push(input);
      eviction.gain -= loss;
      if (end < lives.peakStep) eviction.freedBytes -= bytes[input] as number;
    }
    chain.push(task);
    eviction.cost += cost;
  };
  const task = makers[wait.buffer] as number;
  remake(task);
  const { outputs, cost } = tasks[task] as Task;
  if (wait.isUnread && outputs.length === 1) eviction.cost -= cost;
  return eviction;
}

function worthOf({ gain, cost }: Eviction): number {
  return gain / (cost + 1);
}

/** The evictions that lower the peak, best first. */
function rankEvictions(problem: Problem, makers: number[], schedule: Schedule): Eviction[] {
  const lives = new Lifetimes(problem, schedule);
  return lives.waits
    .filter(({ buffer }) => makers[buffer] !== -1 && (problem.bytes[buffer] as number) > MIN_SHARE * schedule.peakBytes)
    .flatMap((wait) => TOLERANCES.map((tolerance) => evictionOf(problem, makers, lives, wait, tolerance)))
    .filter(({ gain, freedBytes }) => gain > 0 && freedBytes > 0)
    .sort((a, b) => worthOf(b) - worthOf(a));
}

/** A round's evictions. None may start from a buffer that another evicts. */
function chooseRound(ranked: Eviction[], goalBytes: number, spareCost: number): Eviction[] {
  const chosen: Eviction[] = [];
  const evicted = new Set<number>();
  const needed = new Set<number>();
  let [freed, spent] = [0, 0];
  for (const eviction of ranked) {
    const { wait, sources, cost, freedBytes } = eviction;
    if (freed >= goalBytes) break;
    if (spent + cost > spareCost || evicted.has(wait.buffer) || needed.has(wait.buffer)) continue;
    if (sources.some((source) => evicted.has(source))) continue;
    chosen.push(eviction);
    evicted.add(wait.buffer);
    for (const source of sources) needed.add(source);
    freed += freedBytes;
    spent += cost;
  }
  return chosen;
}

/** Puts each eviction's chain just before the step that reads its buffer. */
function withChains(order: number[], evictions: Eviction[]): number[] {
  const chains = new Map<number, Set<number>>();
  for (const { wait, chain } of evictions) chains.set(wait.to, new Set([...(chains.get(wait.to) ?? []), ...chain]));
  const result: number[] = [];
  for (let step = 0; step <= order.length; step++) {
    const chain = chains.get(step);
    if (chain) result.push(...chain);
    if (step < order.length) result.push(order[step] as number);
  }
  return result;
}

/** The schedule with the lowest peak that was found within `extraCost`. */
export function withRecomputation(problem: Problem, plain: Schedule, extraCost: number): Schedule {
  const makers = problem.bytes.map(() => -1);
  problem.tasks.forEach(({ outputs }, task) => {
    for (const buffer of outputs) makers[buffer] = task;
  });
  const maxCost = plain.cost + extraCost;
  // Two buffers can take turns at being made last, for ever, so each is put off once until the peak falls.
  const tried = new Set<number>();
  let [best, latest] = [plain, plain];
  for (let idle = 0, effort = 0; idle < MAX_IDLE_ROUNDS && effort < MAX_EFFORT; effort += latest.order.length) {
    const ranked = rankEvictions(problem, makers, latest).filter(
      ({ wait }) => !(wait.isUnread && tried.has(wait.buffer)),
    );
    const chosen = chooseRound(ranked, ROUND_SHARE * latest.peakBytes, maxCost - latest.cost);
    if (chosen.length === 0) break;
    for (const { wait } of chosen) if (wait.isUnread) tried.add(wait.buffer);
    latest = scheduleOf(problem, withChains(latest.order, chosen));
    idle++;
    if (latest.peakBytes >= MIN_PROGRESS * best.peakBytes || latest.cost > maxCost) continue;
    [best, idle] = [latest, 0];
    tried.clear();
  }
  return best;
}
