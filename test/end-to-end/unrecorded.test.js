import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openProfile } from '../../dist/src/node/input/open-profile.js';
import { cli, profileSource, project } from '../support/programs.js';
import { keepTensor, REQUIRE_TF, TRAIN_SETUP } from '../support/snippets.js';

const PERMISSION = process.allowedNodeEnvironmentFlags.has('--permission')
  ? '--permission'
  : '--experimental-permission';
const withFileLimit = (blocks, script) => ['sh', '-c', `trap '' XFSZ; ulimit -f ${blocks}; exec node ${script}`];
const IGNORES_LIMIT = "process.on('SIGXFSZ', () => {});";

test('`leaks` names why it could record nothing, or only a part, and exits 2', () => {
  const dir = project({
    'a.cjs': `${IGNORES_LIMIT}\n${REQUIRE_TF}\n${keepTensor(1)}`,
    'long.cjs': `${IGNORES_LIMIT}\n${REQUIRE_TF}\n${TRAIN_SETUP}\nfor (let at = 0; at < 2000; at++) step();`,
    'bun.cjs': `process.versions.bun = '1.0.0';\n${REQUIRE_TF}\n${keepTensor(1)}`,
    'idle.cjs': '',
  });
  const cases = [
    [withFileLimit(0, 'a.cjs'), /^Nothing was recorded: .*cannot write.*full disk/],
    [withFileLimit(64, 'long.cjs'), /^A part of the run was not recorded: cannot write .*EFBIG/],
    [['node', PERMISSION, '--allow-fs-read=*', 'a.cjs'], /^Nothing was recorded: Node's permission model/],
    [['node', '--frozen-intrinsics', 'a.cjs'], /^Nothing was recorded: .*--frozen-intrinsics/],
    [['node', 'bun.cjs'], /^Nothing was recorded: the program runs on Bun/],
    [['sh', '-c', ': bun a.cjs'], /^Nothing was recorded: the program runs on Bun/],
    [['true'], /^Nothing was recorded: .*started no Node/],
    [['node', 'idle.cjs'], /^Nothing was recorded: the program never loaded TF\.js/],
  ];
  for (const [command, cause] of cases) {
    const { status, stdout, stderr } = cli(['leaks', '--format', 'json', '--', ...command], { cwd: dir });
    const { verdict, notes } = JSON.parse(stdout);
    assert.deepEqual([status, verdict], [2, 'inconclusive'], stderr);
    assert.match(notes.at(-1), cause);
    assert.equal(/never loaded/.test(stderr), command.includes('idle.cjs'), stderr);
  }
});

test('snapshots and marks from before the first tensor, and before TF.js, are kept in order', () => {
  const { out, stderr } = profileSource(`const { markStep, snapshot } = require('tfjs-memlab');
snapshot('no TF.js');
markStep();
markStep();
${REQUIRE_TF}
snapshot('no tensor');
markStep();
${keepTensor(25)}
snapshot('one tensor');
markStep();`);
  const { steps, snapshots } = openProfile(out);
  const named = snapshots.filter(({ label }) => label.includes(' '));
  assert.equal(steps, 4, stderr);
  assert.deepEqual(
    named.map(({ label, devices }) => [label, devices[0].tensorBytes]),
    [
      ['no TF.js', 0],
      ['no tensor', 0],
      ['one tensor', 100],
    ],
  );
});
