// Each leak rule on made-up evidence: a case that it decides, and the nearest case that it does not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judge } from '../../../dist/src/core/leaks/judge.js';
import { BACKLOG_RULES, COUNT_RULES, SIZE_RULES } from '../../../dist/src/core/leaks/rules.js';

const TICKS = 10_000;
const USER = { file: 'train.js', line: 1, functionName: '', owner: 'user' };
const LIBRARY = { file: 'node_modules/pose/index.js', line: 1, functionName: 'load', owner: 'dependency' };

/** `highs` evenly spaced new highs, from tick `from` to tick `until`. */
function climb({ highs, from, until, steps }) {
  const gapClock = (until - from) / (highs - 1);
  const high = (at) => {
    const clock = from + at * gapClock;
    return { clock, iterations: clock / 100, steps: steps ? at : 0, value: at + 1, round: at + 1 };
  };
  return {
    highs,
    first: high(0),
    middle: high(Math.floor(highs / 2)),
    last: high(highs - 1),
    gapClock,
    gapIterations: gapClock / 100,
  };
}

/** With no changes: 40 tensors, made all through a run that finished, never read, and never checked by a collection. */
function judgeWith({
  highs = 40,
  from = 0,
  until = TICKS,
  steps = false,
  sample,
  run,
  cause = 'dropped-result',
  stack = [USER],
  ...changes
}) {
  const facts = {
    count: climb({ highs, from, until, steps }),
    size: null,
    freed: 0,
    returns: highs,
    variablesMade: 0,
    reuseRounds: 0,
    usesSinceRise: 0,
    traits: [],
    sample: { size: 20, checked: 0, lost: 0, read: 0, readLater: 0, old: 10, oldInUse: 0, ...sample },
    ...changes,
  };
  const state = { clock: TICKS, iterations: TICKS / 100, steps: 0, isCutShort: false, ranOutOfMemory: false, ...run };
  return judge({ facts, stack, cause, live: highs }, state);
}

function sizes(lastValue, lastRound) {
  const size = climb({ highs: 9, from: 0, until: TICKS });
  return {
    count: null,
    size: { ...size, first: { ...size.first, value: 100 }, last: { ...size.last, value: lastValue, round: lastRound } },
  };
}

const lost = { sample: { checked: 10, lost: 2 } };
const held = { sample: { checked: 2 } };
const read = { sample: { oldInUse: 2 }, reuseRounds: 2 };
const early = { until: 500 };
const burst = { from: TICKS - 40, returns: 0 };
const cutShort = { run: { isCutShort: true } };

/** By rule: its judgement, the evidence that it decides, and the change that takes that evidence past it. */
const CASES = {
  'abandoned and made anew': ['leak', { traits: ['abandoned'], highs: 3 }, { highs: 2 }],
  'too few to judge': ['clean', { highs: 3 }, { highs: 4 }],
  'lost and still growing': ['leak', { ...lost, highs: 5 }, { highs: 4 }],
  'lost while a model was built': ['clean', { ...lost, ...early, variablesMade: 39 }, { variablesMade: 38 }],
  'lost through a phase of the run': ['leak', { ...lost, highs: 11, until: 2000 }, { until: 1990 }],
  'lost in one call of a library': [
    'clean',
    { ...lost, ...early, stack: [LIBRARY, USER], returns: 19 },
    { returns: 20 },
  ],
  'lost during set-up': ['clean', { ...lost, highs: 9, until: 4900 }, { until: 5000 }],
  'lost in a short loop': ['ended', { ...lost, ...early, highs: 10 }, { highs: 9 }],
  'lost in a long loop': ['leak', { ...lost, ...early, highs: 20 }, { highs: 19 }],
  'the figures of an unfinished fit': ['clean', { ...cutShort, traits: ['tfjs-scalar'] }, { run: {} }],
  'loaded and then used': ['clean', { ...early, usesSinceRise: 3 }, { usesSinceRise: 2 }],
  'no old tensors': ['clean', { sample: { old: 1 } }, { sample: { old: 2 } }],
  'a cache that levels off': ['clean', { ...read, ...early }, { until: TICKS }],
  'gathered and then read': ['clean', { ...read, reuseRounds: 1 }, { reuseRounds: 2 }],
  'a few that are in use': ['clean', { ...read, highs: 6 }, { highs: 7 }],
  'in use and still growing': ['in-use', read, { sample: { oldInUse: 1 } }],
  'the weights of one model': ['clean', { ...held, cause: 'model' }, { steps: true }],
  'weights that may be dropped': ['unchecked', { cause: 'model', highs: 10 }, { highs: 9 }],
  'left by set-up': ['clean', { ...early, highs: 9 }, { highs: 10 }],
  'models piled up through a phase': ['leak', { cause: 'optimizer', highs: 11, until: 2000 }, { until: 1990 }],
  'a store that was filled': ['clean', { ...held, ...early }, { sample: { checked: 1 } }],
  'a store that may be lost': ['unchecked', early, held],
  'made in one go': ['clean', { ...held, ...burst }, { freed: 1 }],
  'made in one go, and maybe lost': ['unchecked', burst, cutShort],
  'a few, all through the run': ['few', { highs: 5, from: 6000 }, { from: 6010 }],
  'a few, close together': ['clean', { highs: 5, from: 9000 }, { cause: 'optimizer' }],
  'old tensors are replaced': ['in-use', { sample: { old: 2 } }, { sample: { old: 3 } }],
  'held when the run was cut short': [
    'cut-short',
    { ...cutShort, steps: true },
    { run: { isCutShort: true, ranOutOfMemory: true } },
  ],
  'never read again': ['leak', { highs: 6 }, { highs: 5 }],
  'a backlog that is seldom cleared': ['leak', { count: null, backlog: 100, freed: 260 }, { freed: 261 }],
  'a large backlog': ['backlog', { count: null, backlog: 100, freed: 261 }, { backlog: undefined }],
  'a size that levels off': ['clean', sizes(199, 9), sizes(200, 9)],
  'sizes that vary at random': ['clean', sizes(200, 36), sizes(200, 35)],
  'a size that keeps growing': ['size', sizes(900, 9), { count: climb({ highs: 40, from: 0, until: TICKS }) }],
};

test('every rule has a case', () => {
  assert.deepEqual(
    [...COUNT_RULES, ...BACKLOG_RULES, ...SIZE_RULES].map(({ name }) => name),
    Object.keys(CASES),
  );
});

for (const [rule, [expected, evidence, change]] of Object.entries(CASES)) {
  test(`${rule}: ${expected}`, () => {
    const { name, judgement } = judgeWith(evidence);
    assert.deepEqual([name, judgement], [rule, expected]);
    assert.notEqual(judgeWith({ ...evidence, ...change }).name, rule);
  });
}
