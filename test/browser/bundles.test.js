// The lines of an app that a dev server or a bundler has transformed.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { framesOf, profilePage, profilesIn, withBrowser } from '../support/pages.js';
import { cliPath, environment, fixtures, project } from '../support/programs.js';

const dir = project({
  'index.html': '<!doctype html><script type="module" src="/src/main.ts"></script>',
  'src/main.ts': `import '@tensorflow/tfjs-backend-cpu';
import { embed } from './embed';

for (let request = 0; request < 12; request++) await embed(request);
parent === window ? close() : parent.postMessage('done', '*');`,
  'src/embed.ts': `import { type Tensor, zeros } from '@tensorflow/tfjs-core';

interface Embedding {
  values: Float32Array;
}

export async function embed(size: number): Promise<Embedding> {
  const input: Tensor = zeros([8]);
  return { values: (await input.data()) as Float32Array };
}`,
  ...Object.fromEntries(
    ['mapped', 'readable', 'bare'].map((name) => [
      `dist/${name}.html`,
      `<!doctype html><script type="module" src="/${name}.js"></script>`,
    ]),
  ),
  'dist/all.html': framesOf(['mapped.html', 'readable.html', 'bare.html']),
});
const LINE = { file: path.join(dir, 'src', 'embed.ts'), line: 8 };

test("a Vite dev server's TypeScript is named by its own lines", withBrowser, async (t) => {
  const vite = await import(pathToFileURL(createRequire(path.join(fixtures, 'package.json')).resolve('vite')));
  const server = await vite.createServer({
    root: dir,
    cacheDir: path.join(dir, 'cache', 'node_modules', '.vite'),
    logLevel: 'silent',
    optimizeDeps: { entries: 'index.html' },
    server: { host: '127.0.0.1', port: 0, watch: null },
  });
  await server.listen();
  t.after(() => server.close());
  const args = [cliPath, 'leaks', '--format', 'json', '--duration', '4m', server.resolvedUrls.local[0]];
  const child = spawn(process.execPath, args, { cwd: dir, env: environment() });
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  const findings = JSON.parse(stdout).findings.map(({ site, origin, tensors }) => [site, origin, tensors]);
  assert.deepEqual(findings, [[LINE, null, 12]], stderr);
});

test('a minified bundle is named by its source map, and one with none says so', withBrowser, () => {
  const build = (name, options) =>
    buildSync({
      absWorkingDir: dir,
      entryPoints: ['src/main.ts'],
      outfile: `dist/${name}.js`,
      bundle: true,
      format: 'esm',
      ...options,
    });
  build('mapped', { minify: true, sourcemap: true });
  build('bare', { minify: true });
  build('readable', { preserveSymlinks: true });
  const run = profilePage(dir, ['run', 'dist/all.html']);
  const { 'mapped.html': mapped, 'readable.html': readable, 'bare.html': bare } = profilesIn(run.out);

  const [{ site, origin, rows, stack }] = mapped.leaks.findings;
  assert.deepEqual([site, origin, rows[0].op, mapped.warnings], [LINE, null, 'zeros', []]);
  assert.equal(stack.find(({ owner }) => owner === 'user').functionName, 'embed');

  const { file, line } = readable.leaks.findings[0].site;
  assert.match(readFileSync(file, 'utf8').split('\n')[line - 1], /const input = zeros/);

  assert.deepEqual([bare.leaks.findings[0].site, bare.leaks.findings[0].tensors], [null, 12]);
  assert.match(bare.warnings.join(), /bare\.js has TF\.js inside it and no source map/);
});
