// A server may go minutes with no full collection, and a normal run forces none.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cli, profileSource } from '../support/programs.js';

test('minor collections tell lost tensors from held ones, however they were read, and the reads are right', () => {
  const { out, stdout } = profileSource(
    `const tf = require('@tensorflow/tfjs'); tf.env().set('PROD', true);
    const held = [];
    async function serve(n) {
      const values = [tf.fill([1], n).dataSync()[0]];
      values.push((await tf.fill([1], n).data())[0]);
      values.push((await tf.fill([1], n).array())[0]);
      values.push((await tf.fill([1], n).buffer()).get(0));
      held.push(tf.fill([1], n));
      values.push((await held.at(-1).data())[0]);
      if (values.some((value) => value !== n)) console.log('misread', values);
    }
    (async () => {
      gc();
      for (let n = 0; n < 40; n++) {
        await serve(n);
        await new Promise((resolve) => setTimeout(resolve, 30));
        gc({ type: 'minor' });
      }
      process.exit(130);
    })();`,
    { env: { NODE_OPTIONS: '--expose-gc' } },
  );
  const { findings } = JSON.parse(cli(['leaks', out, '--format', 'json']).stdout);
  const verdicts = Object.fromEntries(findings.map(({ site, verdict }) => [site.line, verdict]));
  assert.deepEqual([stdout, verdicts], ['', { 4: 'leak', 5: 'leak', 6: 'leak', 7: 'leak', 8: 'suspect' }]);
});
