// A page's own reader of source maps, against trace-mapping.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { AnyMap, originalPositionFor } from '@jridgewell/trace-mapping';
import { buildSync } from 'esbuild';
import { mapperOf } from '../../dist/src/browser/host/source-map.js';
import { root } from '../support/programs.js';

const options = { absWorkingDir: root, bundle: true, minify: true, lineLimit: 300, sourcemap: true, write: false };
const { outputFiles } = buildSync({ ...options, entryPoints: ['src/core/reducer.ts'], outdir: path.join('a', 'b') });
const map = JSON.parse(outputFiles.find((file) => file.path.endsWith('.map')).text);
const sections = [0, 40].map((line) => ({
  offset: { line: line + 1, column: line },
  map: line ? map : { ...map, mappings: 'AAAA' },
}));

test('a position leads to the same source, line and name', () => {
  for (const [raw, mapFile] of [
    [map, 'assets/app.js.map'],
    [{ ...map, sourceRoot: 'lib/inner' }, 'https://cdn.test/v1/app.js.map'],
    [{ version: 3, sections }, 'x/y/z/app.js.map'],
  ]) {
    const [ours, theirs] = [mapperOf(raw, mapFile), new AnyMap(raw, mapFile)];
    let mapped = 0;
    for (let line = 0; line < 80; line++) {
      for (let column = 0; column < 300; column += 7) {
        const { source, line: sourceLine, name } = originalPositionFor(theirs, { line: line + 1, column });
        const expected = source && { source, line: sourceLine, name: name ?? undefined };
        assert.deepEqual(ours(line, column), expected, `${mapFile}:${line}:${column}`);
        mapped += Number(source !== null);
      }
    }
    assert.ok(mapped > 1000);
  }
});
