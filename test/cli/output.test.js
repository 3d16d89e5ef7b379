import assert from 'node:assert/strict';
import { closeSync, existsSync, linkSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { cli, cliPath, fixtures, node, project } from '../support/programs.js';

const sample = (name) => readFileSync(path.join(fixtures, 'format-1', name), 'utf8');
const FILES = {
  'out/memprofile.capture': sample('memprofile.capture'),
  'text/memprofile.txt': sample('memprofile.txt'),
  'train.js': "console.log('ran');",
  'data.csv': '1,2',
  'model/model.json': JSON.stringify({ weightsManifest: [{ paths: ['weights.bin'], weights: [] }] }),
  'model/weights.bin': 'weights',
};

test('--output never replaces an input or a capture, under any of its names', () => {
  const dir = project(FILES);
  symlinkSync('text/memprofile.txt', path.join(dir, 'soft'));
  linkSync(path.join(dir, 'text/memprofile.txt'), path.join(dir, 'hard'));
  const cases = [
    'report out/memprofile.capture --output out/memprofile.capture',
    'report text --output soft',
    'diff out text/memprofile.txt --output hard',
    'diff text text --output out/memprofile.capture',
    'leaks out --output out/memprofile.capture',
    'leaks --output train.js train',
    'plan --output data.csv train.js --data=data.csv',
    'plan model --output model/weights.bin',
  ];
  for (const line of cases) {
    const { status, stdout, stderr } = cli(line.split(' '), { cwd: dir });
    assert.deepEqual([status, stdout], [2, ''], line);
    assert.match(stderr, /^tfjs-memlab: --output \S+ would overwrite .*\n$/);
  }
  for (const [name, text] of Object.entries(FILES)) assert.equal(readFileSync(path.join(dir, name), 'utf8'), text);
  assert.equal(cli(['report', 'out', '--output', 'data.csv'], { cwd: dir }).status, 0);
});

test('standard output that is full, or fills up, exits 2', { skip: !existsSync('/dev/full') }, () => {
  const dir = project(FILES);
  const full = openSync('/dev/full', 'w');
  const atOnce = cli(['diff', 'out', 'out', '--max-growth', '5%'], { cwd: dir, stdio: ['ignore', full, 'pipe'] });
  closeSync(full);
  const limited = `trap '' XFSZ; ulimit -f 1; exec node "${cliPath}" report out > report.txt`;
  const shell =
    "process.exit(require('child_process').spawnSync('sh', ['-c', process.argv[1]], { stdio: 'inherit' }).status)";
  for (const { status, stderr } of [atOnce, node(['-e', shell, limited], { cwd: dir })]) {
    assert.equal(status, 2);
    assert.match(stderr, /^tfjs-memlab: cannot write to standard output \(E.*\n$/);
  }
});

test('--no- before an option that takes a value is a usage error', () => {
  const dir = project(FILES);
  for (const line of ['run --no-output-dir train.js', 'diff out out --no-top', 'plan model --no-batch']) {
    const { status, stdout, stderr } = cli(line.split(' '), { cwd: dir });
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, /^tfjs-memlab: There is no --no-.*takes a value.*\n$/);
  }
});
