// What is served to a page, and what is taken from it. No browser is needed.
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { get } from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import { serveFolder } from '../../dist/src/node/page/local-server.js';
import { isPage, parsePage } from '../../dist/src/node/page/page-address.js';
import { PageFiles } from '../../dist/src/node/page/page-files.js';
import { PageRecords } from '../../dist/src/node/page/page-records.js';
import { project } from '../support/programs.js';

const dir = project({
  'secret.js': 'secret',
  'src/main.ts': '',
  'site/index.html': '<script src="app.js"></script>',
  'site/a b#1.html': '',
  'site/climbs.html': '<script src="../node_modules/x.js"></script>',
  'site/too-high.html': '<script src="../../../x.js"></script>',
  'site/app.js': 'app',
  'site/notes.txt': '',
  'site/.env': 'secret',
  'site/.git/config.js': 'secret',
});
const root = path.join(dir, 'site');
symlinkSync(path.join(dir, 'secret.js'), path.join(root, 'link.js'));
symlinkSync(path.join(root, '.env'), path.join(root, 'env.js'));
symlinkSync(path.join(dir, 'node_modules'), path.join(root, 'node_modules'));
process.chdir(dir);

test('the server gives out its own folder and linked packages, and nothing hidden or outside', async (t) => {
  const { origin, close } = await serveFolder(root);
  t.after(close);
  assert.match(origin, /^http:\/\/127\.0\.0\.1:/);
  const statusOf = (pathname, headers) =>
    new Promise((resolve) =>
      get(origin, { path: pathname, headers }, (response) => resolve(response.resume().statusCode)),
    );
  for (const served of ['/', '/app.js?v=1', '/a%20b%231.html', '/node_modules/@tensorflow/tfjs/package.json']) {
    assert.equal(await statusOf(served), 200, served);
  }
  const hidden = ['/.env', '/%2eenv', '/.git/config.js', '/env.js', '/node_modules/.package-lock.json'];
  for (const refused of [...hidden, '/../secret.js', '/%2e%2e%2fsecret.js', '/link.js', '/%00', '/%']) {
    assert.ok((await statusOf(refused)) >= 400, refused);
  }
  assert.equal(await statusOf('/app.js', { host: 'elsewhere.test' }), 403);
});

test('a page is a URL or an HTML file, whose root is its folder unless its own tags lead higher', () => {
  const pages = ['http://localhost:5173', 'localhost:5173/a', 'a.HTML', 'a.html?x=b.js#c'];
  assert.deepEqual([...pages, 'train.js', 'html', 'out/memprofile.txt'].filter(isPage), pages);
  assert.equal(parsePage('localhost:5173/a').href, 'http://localhost:5173/a');
  assert.deepEqual(parsePage('site/index.html?a=1#b'), { file: path.join(root, 'index.html'), root, suffix: '?a=1#b' });
  assert.equal(parsePage(`file://${root}/a%20b%231.html`).file, parsePage('site/a b#1.html').file);
  assert.equal(parsePage('site/climbs.html').root, dir);
  assert.equal(parsePage('site/too-high.html').root, dir);
  assert.throws(() => parsePage('http://'), /not a valid address/);
});

test("a page can name its source files, and no other file of this machine's", () => {
  const origin = 'http://127.0.0.1:1234';
  const files = new PageFiles({ origin, root });
  assert.equal(files.resolve('app.js', origin), path.join(root, 'app.js'));
  assert.equal(files.resolve('../src/main.ts', origin), path.join(dir, 'src', 'main.ts'));
  assert.equal(files.resolve('src/main.ts', 'http://localhost:5173'), path.join(dir, 'src', 'main.ts'));
  assert.equal(files.resolve(`@fs${dir}/src/main.ts`, 'http://localhost:5173'), path.join(dir, 'src', 'main.ts'));
  assert.equal(files.resolve('src/main.ts', 'https://site.test'), 'https://site.test/src/main.ts');
  for (const name of ['.env', '.git/config.js', 'notes.txt', 'x/../../secret.js', path.join(dir, 'secret.js')]) {
    assert.match(files.resolve(name, origin), /^http:\/\/localhost\//, name);
  }
});

test('what a page sends is checked as a capture is', () => {
  const read = (text) => [...new PageRecords((name) => `/site/${name}`).read(text)];
  const stacks = [1, 2].map((id) => `{"type":"stack","id":${id},"frames":[0]}\n`).join('');
  const files = read(`["f","a.js",3,"f","user"]\n${stacks}`).map(({ frames }) => frames[0].file);
  assert.deepEqual(files, ['/site/a.js', '/site/a.js']);
  assert.throws(() => read('<html>'), /not JSON/);
  assert.throws(() => read('{"type":"warning","message":1}'), /bad message/);
  assert.throws(() => read('{"type":"end","exitCode":0,"signal":null,"error":null}'), /cannot send "end"/);
  assert.throws(() => read(JSON.stringify({ type: 'warning', message: 'x'.repeat(2 ** 23) })), /too long/);
});
