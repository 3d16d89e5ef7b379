import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { node, root } from '../support/programs.js';

const PROGRESS = pathToFileURL(path.join(root, 'dist', 'src', 'cli', 'progress.js'));
const WHOLE_SCREEN = '\x1b[r';

/** Works for half a second with progress, where standard error passes for a terminal of 24 rows if `isTTY`. */
function work({ isTTY = true, besideProgram = false, ms = 500, ending = 'progress.stop();' }) {
  const script = `
    import { startProgress } from '${PROGRESS}';
    Object.assign(process.stderr, { isTTY: ${isTTY}, rows: 24 });
    let now = 0;
    performance.now = () => now;
    const progress = startProgress('Starting', { besideProgram: ${besideProgram} });
    for (; now <= ${ms}; now++) progress.update('Reading a\\nb', 0.5);
    ${ending}`;
  return node(['--input-type=module', '-e', script], { env: { TERM: 'xterm' } });
}

test('nothing is written to a pipe, or for short work', () => {
  assert.equal(work({ isTTY: false }).stderr, '');
  assert.equal(work({ ms: 300 }).stderr, '');
});

test('a terminal gets one line, a few times a second, which is then erased', () => {
  const { stdout, stderr } = work({});
  assert.equal(stdout, '');
  assert.equal(stderr.split('[##########..........] 50%  Reading a\\u000ab  0s').length - 1, 2);
  assert.ok(!stderr.includes('\n') && stderr.endsWith('\r\x1b[2K'));
});

test("beside a program it keeps to the last row, and never moves the program's cursor", () => {
  const { stderr } = work({ besideProgram: true });
  const draws = stderr.split('\x1b7').slice(1);
  assert.ok(draws[0].startsWith('\x1b[1;23r\x1b[24;1H'));
  assert.ok(draws.every((draw) => draw.endsWith('\x1b8')));
  assert.ok(draws.at(-1).startsWith(WHOLE_SCREEN));
});

test('Ctrl-C gives the terminal its last row back, and still ends the process', () => {
  const ending = "process.kill(process.pid, 'SIGINT'); setTimeout(() => {}, 60_000);";
  const { signal, stderr } = work({ besideProgram: true, ending });
  assert.equal(signal, 'SIGINT');
  assert.ok(stderr.includes(WHOLE_SCREEN));
});
