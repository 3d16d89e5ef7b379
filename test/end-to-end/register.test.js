import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node, project, report } from '../support/programs.js';
import { IMPORT_TF, keepTensor, REQUIRE_TF, TRAIN_SETUP } from '../support/snippets.js';

const PRINT_ARGS = 'console.log(JSON.stringify(process.argv.slice(2)));';
const CJS = `require('tfjs-memlab/register');\n${REQUIRE_TF}\n${keepTensor(250)}\n${PRINT_ARGS}`;
const bytesAtExit = (target) => report(target, '--snapshot', 'exit').snapshot.devices[0].tensorBytes;

test('import, require and --import each write a report, and hide the flags from the script', () => {
  const dir = project({
    'a.cjs': CJS,
    'b.mjs': `import 'tfjs-memlab/register';\nimport { snapshot } from 'tfjs-memlab';\n${IMPORT_TF}\n${keepTensor(250)}\nsnapshot('x');\n${PRINT_ARGS}`,
    'c.mjs': `${IMPORT_TF}\n${keepTensor(250)}\n${PRINT_ARGS}`,
  });
  for (const start of [['a.cjs'], ['b.mjs'], ['--import', 'tfjs-memlab/register', 'c.mjs']]) {
    const { status, stdout, stderr } = node([...start, '--lr', '1e-5', '--profile', '1', 'data'], { cwd: dir });
    assert.equal(status, 0, stderr);
    assert.deepEqual(JSON.parse(stdout), ['--lr', '1e-5', 'data']);
    assert.match(stderr, /^Peak CPU memory used: \d+\.\d\dMB$/m);
    assert.doesNotMatch(stderr, /Warning/);
    assert.equal(bytesAtExit(path.join(dir, /^Report: (.*)$/m.exec(stderr)[1])), 1000);
  }
  assert.equal(readdirSync(path.join(dir, 'memprofiles')).length, 3);
});

test('with no flag, or --profile 0, nothing is hooked or written', () => {
  const hooked = "console.log(Object.hasOwn(tf.engine(), 'trackTensor'), '_callHook' in {});";
  const dir = project({ 'a.cjs': `${CJS}\n${hooked}` });
  for (const args of [[], ['--profile=0', '--profile-dir', 'out']]) {
    const { stdout, stderr } = node(['a.cjs', ...args], { cwd: dir });
    assert.deepEqual([stdout, stderr], ['[]\nfalse false\n', '']);
  }
  assert.deepEqual(readdirSync(dir).sort(), ['a.cjs', 'node_modules']);
});

test("the report goes to the script's output folder, where an earlier run's files are kept", () => {
  const dir = project({ 'a.cjs': CJS, 'b.cjs': CJS.replace('250', '500'), 'my runs/δ/model.json': '{}' });
  const out = path.join(dir, 'my runs', 'δ');
  const first = node(['a.cjs', '--profile=1', '--output_dir', out], { cwd: dir });
  assert.deepEqual(JSON.parse(first.stdout), ['--output_dir', out]);
  const firstText = readFileSync(path.join(out, 'memprofile.txt'), 'utf8');
  node(['b.cjs', '--profile', '1', '--output-dir=elsewhere', `--profile-dir=${out}`], { cwd: dir });

  const earlier = (ending) =>
    path.join(
      out,
      readdirSync(out).find((name) => /^memprofile\.\d/.test(name) && name.endsWith(ending)),
    );
  assert.equal(bytesAtExit(out), 2000);
  assert.equal(bytesAtExit(earlier('.capture')), 1000);
  assert.equal(readFileSync(earlier('.txt'), 'utf8'), firstText);
  assert.ok(existsSync(path.join(out, 'model.json')));
});

test('what stands in the way of profiling gets one message, and the program runs on', () => {
  const oldEngine = 'globalThis._tfengine = { state: {}, registerTensor() {} };';
  const dir = project({ 'a.cjs': CJS, 'none.cjs': PRINT_ARGS, 'old.cjs': oldEngine + PRINT_ARGS });
  writeFileSync(path.join(dir, 'file'), '');
  const cases = [
    [['a.cjs', '--profile-dir', 'file/out'], /cannot write to the output folder .*file.out/],
    [['none.cjs'], /never loaded TF\.js/],
    [['old.cjs', '--profile-dir', 'out'], /version of TF\.js cannot be profiled/],
  ];
  for (const [args, message] of cases) {
    const { status, stdout, stderr } = node(['--import', 'tfjs-memlab/register', ...args, '--profile', '1'], {
      cwd: dir,
    });
    assert.deepEqual([status, stdout, stderr.trim().split('\n').length], [0, '[]\n', 1]);
    assert.match(stderr, message);
  }
  assert.ok(!existsSync(path.join(dir, 'memprofiles')));
});

test('the API starts, marks, names, snapshots, measures and stops, twice in one process', () => {
  const dir = project({
    'api.cjs': `const memlab = require('tfjs-memlab');
${REQUIRE_TF}
memlab.markStep();
memlab.start({ outputDir: 'first' });
memlab.start({ outputDir: 'ignored' });
const table = memlab.nameTensor(tf.zeros([300]), 'lookup "table"');
for (let step = 0; step < 3; step++) memlab.markStep();
memlab.snapshot('after load');
memlab.snapshot('peak');
const sync = memlab.measurePeak(() => tf.tidy(() => tf.square(tf.square(table))));
const first = memlab.stop();
memlab.start({ outputDir: 'second' });
${TRAIN_SETUP}
step();
const second = memlab.stop();
memlab.measurePeak(async () => { const x = tf.ones([1000]); await x.data(); x.dispose(); return 7; }).then((async) => {
  const hooked = Object.hasOwn(tf.engine(), 'trackTensor');
  console.log(JSON.stringify({ first, second, again: memlab.stop(), sync: { ...sync, result: sync.result.size }, async, hooked }));
});`,
  });
  const { stdout, stderr } = node(['api.cjs'], { cwd: dir });
  const { first, second, ...rest } = JSON.parse(stdout || stderr);
  assert.deepEqual(first, { reportPath: path.join(dir, 'first', 'memprofile.txt'), steps: 3, peakBytes: 3600 });
  assert.equal(second.steps, 1);
  assert.deepEqual(rest, {
    again: null,
    sync: { result: 300, peakBytes: 2400, retainedBytes: 1200 },
    async: { result: 7, peakBytes: 4000, retainedBytes: 0 },
    hooked: false,
  });
  const { snapshot, snapshots } = report(path.join(dir, 'first'), '--snapshot', 'after load');
  assert.deepEqual(snapshots, ['initial', 'peak', 'last', 'after load', 'named:peak', 'exit']);
  assert.deepEqual(
    snapshot.devices[0].tensors.map(({ name, bytes }) => [name, bytes]),
    [['lookup "table"', 1200]],
  );
});
