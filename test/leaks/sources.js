// Runs the source of a leak case in the test's own process, as it is or with edits that follow the advice.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { compileFunction } from 'node:vm';
import { fixtures } from '../support/programs.js';
import { requireFixture } from '../support/tracking.js';
import { watch } from './watching.js';

const fileOf = (name) => path.join(fixtures, 'leaks', `${name}.cjs`);

/** `name` is a file's in fixtures/leaks, or a function's in one of its lists. Either way its lines keep their numbers. */
export function sourceOf(name) {
  const list = ['more/leaking', 'more/disposed'].map(fileOf).find((file) => requireFixture(file)[name]);
  if (!list) return readFileSync(fileOf(name), 'utf8').replace(/^(?=main\(\);|\(async|tf\.setBackend)/m, 'return ');
  const [whole, own] = [readFileSync(list, 'utf8'), String(requireFixture(list)[name])];
  const helpers = whole.slice(0, whole.indexOf('module.exports'));
  const gap = whole.slice(helpers.length, whole.indexOf(own)).replace(/[^\n]/g, '');
  return `${helpers}${gap}return Object.values({ ${own} })[0](require());`;
}

export function edited(source, [pattern, replacement]) {
  assert.match(source, pattern);
  return source.replace(pattern, replacement);
}

export function runSource(tf, source, options) {
  const program = compileFunction(source, ['require', 'console'], { filename: path.join(fixtures, 'case.cjs') });
  const require = (id) => (id === undefined || /tfjs(?:-node-gpu)?$/.test(id) ? tf : requireFixture(id));
  return watch(tf, () => program(require, { log() {} }), options);
}
