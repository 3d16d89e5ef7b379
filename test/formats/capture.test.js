import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { CATEGORIES } from '../../dist/src/core/categories.js';
import { InputError } from '../../dist/src/core/input-error.js';
import { CaptureDecoder } from '../../dist/src/formats/capture-decoder.js';
import { CaptureEncoder } from '../../dist/src/formats/capture-encoder.js';
import { isCapture, readCapture } from '../../dist/src/formats/capture-reader.js';
import { loadTf, track } from '../support/tracking.js';

const tf = loadTf('@tensorflow/tfjs');
const { capture } = await track(() => {
  const w = tf.variable(tf.ones([3]), true, 'wéight');
  const sgd = tf.train.sgd(0.1);
  for (let step = 0; step < 3; step++) sgd.minimize(() => w.sum());
});
const bytes = Buffer.from(capture);

test('points come back as they were written, whatever their gauges do', () => {
  const size = fc.nat(2 ** 40);
  const value = fc.oneof(size, fc.constant(0), fc.double({ min: 1e-3, max: 1e20, noNaN: true }));
  const reading = fc.dictionary(fc.constantFrom('rss', 'cpu/allocated', 'gpu:0/limit'), value, {
    noNullPrototype: true,
  });
  const phase = fc.option(fc.record({ tensorBytes: size, reading }, { noNullPrototype: true }));
  const peak = fc.record(Object.fromEntries(CATEGORIES.map((category) => [category, size])), { noNullPrototype: true });
  const kind = fc.constantFrom('sample', 'train', 'predict', 'manual');
  const point = fc.record(
    { type: fc.constant('point'), kind, timeMs: size, peak, reading, forward: phase, backward: phase },
    { noNullPrototype: true },
  );
  const property = fc.property(fc.array(point), (points) => {
    const [encoder, decoder] = [new CaptureEncoder(), new CaptureDecoder()];
    const lines = points.flatMap((record) => encoder.encode(record).trimEnd().split('\n'));
    assert.deepEqual(
      lines.flatMap((line) => decoder.decode(line) ?? []),
      points,
    );
  });
  fc.assert(property, { seed: 1 });
});

test('a capture cut at any byte opens with a warning', () => {
  let steps = 0;
  for (let length = 1; length < bytes.length; length++) {
    const cut = bytes.subarray(0, length);
    const profile = readCapture([cut]);
    assert.ok(isCapture(cut) && profile.snapshots.length > 0 && profile.steps >= steps);
    assert.match(profile.warnings.join(), /cut short|no end/);
    steps = profile.steps;
  }
  assert.equal(steps, 3);
});

test('a capture reads the same in chunks of any size, and with CRLF', () => {
  const whole = readCapture([bytes]);
  assert.deepEqual(readCapture([...bytes].map((byte) => Uint8Array.of(byte))), whole);
  assert.deepEqual(readCapture([Buffer.from(capture.replaceAll('\n', '\r\n'))]), whole);
});

test('a damaged capture opens as far as it is whole, or is refused, and never crashes the reader', () => {
  const junk = fc.constantFrom('', '"', '-', '9', 'null', '[]', '{}', '\n', '1e999', '\0');
  const property = fc.property(fc.nat(capture.length), fc.nat(40), junk, (at, length, text) => {
    try {
      assert.ok(readCapture([Buffer.from(capture.slice(0, at) + text + capture.slice(at + length))]).steps <= 3);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
  const lines = capture.split('\n');
  assert.match(
    readCapture([Buffer.from(lines.with(5, 'oops').join('\n'))]).warnings[0],
    /damaged at line 6: it is not JSON/,
  );
});

test('a newer format version is refused by name', () => {
  const newer = Buffer.from(capture.replace('"formatVersion":1', '"formatVersion":2'));
  assert.throws(() => readCapture([newer]), /format version 2.*Upgrade/);
});
