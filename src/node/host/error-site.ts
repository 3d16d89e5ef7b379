import type { Site } from '../../core/source-lines.js';
import { isUsersFile } from './node-stacks.js';
import { toPath } from './source-maps.js';

const FRAME_LINE = /^ +at (?:.*? \()?((?:file:|\/|[A-Za-z]:\\).*):(\d+):\d+\)?$/;

/** The user's line in the text of an error's stack. */
export function siteInStackOf(error: unknown): Site | null {
  const stack = (error as Partial<Error>).stack;
  for (const text of typeof stack === 'string' ? stack.split('\n') : []) {
    const [, where, line] = FRAME_LINE.exec(text) ?? [];
    if (where !== undefined && isUsersFile(toPath(where))) return { file: toPath(where), line: Number(line) };
  }
  return null;
}
