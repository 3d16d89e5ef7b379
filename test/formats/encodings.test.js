import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderMemprofile } from '../../dist/reporters/memprofile/memprofile.js';
import { foreignReport, profile, read, row, snapshot } from '../support/reports.js';

const LATIN = ['weight', 'größe.é', 'réseau'];
const ANY = [...LATIN, '权重', 'вес'];
const utf16 = (text) => Buffer.from(text, 'utf16le');

/** How each encoding saves a text, and the names that it must keep. */
const ENCODINGS = {
  'UTF-8': [(text) => Buffer.from(text), ANY],
  'UTF-8 with a BOM': [(text) => Buffer.from(`\ufeff${text}`), ANY],
  'UTF-8 that is cut within a character': [(text) => Buffer.from(`${text}权`).subarray(0, -2), ANY],
  'UTF-16 LE with a BOM': [(text) => utf16(`\ufeff${text}`), ANY],
  'UTF-16 BE with a BOM': [(text) => utf16(`\ufeff${text}`).swap16(), ANY],
  'UTF-16 LE': [utf16, LATIN],
  'UTF-16 BE': [(text) => utf16(text).swap16(), LATIN],
  'windows-1252': [(text) => Buffer.from(text, 'latin1'), LATIN],
};

const DRESSINGS = {
  plain: (text) => text,
  'colour codes': (text) => text.replace(/\S+/g, '\x1b[1m$&\x1b(B\x1b[m'),
  'non-breaking spaces': (text) => text.replaceAll(' ', '\u00a0'),
  'prose before it': (text) => `${'The run died in the second epoch, and this is what it printed.\n'.repeat(9)}${text}`,
};

/** The name comes last, so that in a long report nothing near the start shows the encoding. */
function reportsNaming(name) {
  const names = (count) => [...Array.from({ length: count }, (_, at) => `layers.${at}.weight`), name];
  const foreign = (count) => {
    const rows = names(count).map((each) => [each, [1024], '4.00K']);
    return foreignReport(rows, `${4 * rows.length}.00K`);
  };
  const rows = names(2).map((each) => row(each, [3, 4]));
  return { short: foreign(0), long: foreign(99), ours: renderMemprofile(profile([snapshot('peak', rows)]), '') };
}

const tensorsIn = (input) => read(input).snapshots[0].devices[0].tensors;

for (const [encoding, [save, names]] of Object.entries(ENCODINGS)) {
  test(`a report reads the same in ${encoding}`, () => {
    for (const name of names) {
      for (const [length, text] of Object.entries(reportsNaming(name))) {
        const clean = read(text);
        assert.ok(clean.snapshots[0].devices[0].tensors.some((tensor) => tensor.name === name));
        for (const [dressing, dress] of Object.entries(DRESSINGS)) {
          assert.deepEqual(read(save(dress(text))), clean, `${name}, ${length}, ${dressing}`);
        }
      }
    }
  });
}

test('a BOM is enough, whatever follows it', () => {
  assert.equal(tensorsIn(utf16(`\ufeff${'重'.repeat(5000)}\n${reportsNaming('权重').short}`))[0].name, '权重');
});

test('where the letters of a name cannot be told, the figures are still right', () => {
  const figures = (input) => tensorsIn(input).map(({ shape, bytes, category }) => [shape, bytes, category]);
  const around = (bytes) => (text) => {
    const [before, after] = text.split('权重');
    return Buffer.concat([Buffer.from(before), Buffer.from(bytes, 'hex'), Buffer.from(after)]);
  };
  const [gbk, shiftJis, windows1251] = ['c8a8d6d8', '8f6482dd', 'e2e5f1'].map(around);
  for (const text of Object.values(reportsNaming('权重'))) {
    for (const save of [utf16, (each) => utf16(each).swap16(), gbk, shiftJis, windows1251]) {
      assert.deepEqual(figures(save(text)), figures(text));
    }
  }
});

test('UTF-32 is refused with its name', () => {
  const units = Uint32Array.from(`\ufeff${reportsNaming('weight').short}`, (letter) => letter.codePointAt(0));
  assert.throws(() => read(Buffer.from(units.buffer)), { name: 'InputError', message: /UTF-32LE.*Save it as UTF-8/ });
});
