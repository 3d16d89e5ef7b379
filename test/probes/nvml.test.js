import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { describe, test } from 'node:test';
import { openNvml } from '../../dist/src/probes/nvml.js';
import { cardsNamedBy, visibleCards } from '../../dist/src/probes/visible-cards.js';
import { nvmlStandIn } from '../../scripts/test-tools/tensorflow-gpu-stand-ins.mjs';
import { setScene, uuidOf } from './nvml-scene.js';

const GIB = 2 ** 30;
const { pid } = process;

function open(cards, options) {
  const library = setScene(cards, options);
  const koffi = { load: () => library };
  return { koffi, nvml: openNvml(koffi) };
}

const useOf = (card) => open([{ total: 80 * GIB, used: 30 * GIB, ...card }]).nvml.cards[0].use();
const uuidsOf = (cards) => cards.map((card) => card?.uuid ?? null);

describe('NVML', { skip: !existsSync(nvmlStandIn) && 'the stand-in for NVML is not set up' }, () => {
  test("gives the card's total, this process's share and the others'", () => {
    const processes = [
      [pid + 1, 5 * GIB],
      [pid, 20 * GIB],
      [pid + 1, 5 * GIB, true],
      [pid + 2, GIB, true],
    ];
    const expected = { totalBytes: 80 * GIB, freeBytes: 50 * GIB, ownBytes: 20 * GIB, othersBytes: 6 * GIB };
    assert.deepEqual(useOf({ processes }), expected);
  });

  test('asks again when there are more processes than it made room for', () => {
    const { ownBytes, othersBytes } = useOf({ processes: Array.from({ length: 150 }, (_, at) => [pid + 149 - at, 7]) });
    assert.deepEqual([ownBytes, othersBytes], [7, 149 * 7]);
  });

  test('what is unavailable is null, never 0', () => {
    const sharesOf = (...processes) => Object.values(useOf({ processes })).slice(2);
    assert.deepEqual(sharesOf([pid, null], [pid + 1, null]), [null, null]);
    assert.deepEqual(sharesOf([pid, GIB], [pid + 1, null]), [GIB, null]);
    // In a container, this process may be listed under its pid on the host.
    assert.deepEqual(sharesOf([pid + 1, GIB]), [null, null]);
    for (const readError of ['no permission', 'lost']) {
      assert.deepEqual(Object.values(useOf({ readError, processes: [[pid, GIB]] })), [null, null, null, null]);
    }
  });

  test('no library, no driver and a card that may not be opened are not errors', () => {
    assert.equal(openNvml({ load: () => assert.fail('no such library') }), null);
    assert.equal(open([{}], { initError: 'no driver' }).nvml, null);
    assert.deepEqual(uuidsOf(open([{ openError: 'no permission' }, {}]).nvml.cards), [null, uuidOf(1)]);
  });

  test('CUDA_VISIBLE_DEVICES takes indices, UUID prefixes and MIG names, and ends at a bad entry', () => {
    const [a, b, c, mig] = [uuidOf(0), uuidOf(1), uuidOf(2), uuidOf(3, 'MIG')];
    const { nvml } = open([{}, {}, {}, { uuid: mig }]);
    const cases = [
      [undefined, [a, b, c]],
      ['', []],
      ['-1', []],
      ['2, 0', [c, a]],
      ['1,7,0', [b]],
      ['GPU-22,0', [c, a]],
      ['GPU-', []],
      [mig, [mig]],
    ];
    for (const [CUDA_VISIBLE_DEVICES, expected] of cases) {
      assert.deepEqual(uuidsOf(cardsNamedBy(nvml, { CUDA_VISIBLE_DEVICES })), expected, CUDA_VISIBLE_DEVICES);
    }
  });

  test('among unlike cards an index is not guessed, and CUDA is asked first', () => {
    const cards = [{ name: 'Slow' }, { name: 'Fast', processes: [[pid, GIB]] }, { uuid: uuidOf(7, 'MIG') }];
    const { nvml } = open(cards);
    assert.deepEqual(cardsNamedBy(nvml, { CUDA_VISIBLE_DEVICES: '0' }), [null]);
    assert.deepEqual(uuidsOf(cardsNamedBy(nvml, { CUDA_DEVICE_ORDER: 'PCI_BUS_ID' })), [uuidOf(0), uuidOf(1)]);

    const seenBy = (cuda, count) => uuidsOf(visibleCards(...Object.values(open(cards, { cuda })), count));
    assert.deepEqual(seenBy([1, 0], 2), [uuidOf(1), uuidOf(0)]);
    assert.deepEqual(seenBy([2], 1), [uuidOf(7, 'MIG')]);
    // TensorFlow passed over the slow card.
    assert.deepEqual(seenBy([0, 1], 1), [uuidOf(1)]);
  });
});
