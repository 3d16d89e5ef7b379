import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../scripts/shell.mjs';

const proseOf = (file) => readFileSync(file, 'utf8').replace(/^```[\s\S]*?^```/gm, '');

/** As GitHub makes them. */
function anchorsOf(file) {
  return [...proseOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test('every link in the README and the manual leads to a file and a heading that exist', () => {
  const manual = readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const links = ['README.md', ...manual.map((name) => `docs/${name}`)].flatMap((page) =>
    [...proseOf(path.join(root, page)).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => ({ page, link })),
  );
  const broken = links.filter(({ page, link }) => {
    const [file, anchor] = link.split('#');
    const target = path.join(root, path.dirname(page), file || path.basename(page));
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  assert.ok(links.length > 0);
  assert.deepEqual(broken, []);
});
