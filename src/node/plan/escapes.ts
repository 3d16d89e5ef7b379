// Finds, in a command that has yet to start, a way of starting Node that the dry run cannot follow.
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { attempt } from '../../probes/attempt.js';

/** A word in the place of a command: first, or after an operator, a variable or a word that runs the next. */
const COMMAND = String.raw`(?:^|[;&|(\`]|\s-c\s|\b(?:exec|env|time|nohup|nice|then|do|npx|timeout \S+)\s)\s*["']?(?:\w+=\S*\s+)*(?:\S*/)?`;
const STARTS_NODE = String.raw`.*(?:\b(?:node|npm|npx|yarn|pnpm|tsx)\b|\.(?:[cm]?[jt]s|sh)\b)`;
const ELSEWHERE = [
  new RegExp(String.raw`${COMMAND}(bunx?|deno)\s`, 'm'),
  new RegExp(
    String.raw`${COMMAND}((?:docker|podman|kubectl|apptainer|singularity)(?:[ -]compose)? (?:run|exec|up))\b`,
    'm',
  ),
  new RegExp(String.raw`${COMMAND}(sudo|doas|su|ssh|srun|sbatch|systemd-run|pm2)\s${STARTS_NODE}`, 'm'),
  new RegExp(String.raw`${COMMAND}(env (?:-i?|--ignore-environment))\s(?!.*PATH="?\$\{?PATH)${STARTS_NODE}`, 'm'),
];
const DROPS_OPTIONS = /\bNODE_OPTIONS=(?!(?:"[^"]*|\S*)\$\{?NODE_OPTIONS)|\b(?:unset|-u)\s+NODE_OPTIONS\b/;
/** cross-env is a Node program, so it carries the dry run on whatever it sets. */
const CROSS_ENV = /\bcross-env\s[^;&|\n]*/g;
const NODE_BY_PATH = new RegExp(String.raw`${COMMAND}(?<=/)node(?:js)?["']?\s`, 'm');
const MAX_SCRIPT_BYTES = 65_536;

function escapeIn(text: string, hasShim: boolean): string | null {
  for (const pattern of ELSEWHERE) {
    const launcher = pattern.exec(text)?.[1];
    if (launcher) return `goes through ${launcher}`;
  }
  if (!DROPS_OPTIONS.test(text.replace(CROSS_ENV, ''))) return null;
  if (NODE_BY_PATH.test(text)) return 'replaces NODE_OPTIONS and names Node by its path';
  return hasShim ? null : 'replaces NODE_OPTIONS';
}

/** The text of a shell script, without its comments. Null for any other word. */
function shellScriptAt(file: string): string | null {
  const stats = attempt(() => statSync(file));
  if (!stats?.isFile() || stats.size > MAX_SCRIPT_BYTES) return null;
  const text = attempt(() => readFileSync(file, 'utf8')) ?? '';
  return file.endsWith('.sh') || /^#!.*sh\b/.test(text) ? text.replace(/^\s*#.*|\\\n/gm, '') : null;
}

/** Why the command may start a Node that is not dry, or null. It reads the shell scripts that the command names. */
export function findEscape(words: string[], cwd: string, hasShim: boolean): string | null {
  const line = words.join(' ');
  const scripts = line.split(/[\s;&|"']+/).flatMap((word) => shellScriptAt(path.resolve(cwd, word)) ?? []);
  const how = escapeIn([line, ...scripts].join('\n'), hasShim);
  return how && `"${line}" ${how}, where the dry run cannot follow`;
}
