import stringify from 'fast-json-stable-stringify';
import type { Diff } from '../src/core/diff/diff.js';
import { FORMAT_VERSION } from '../src/core/records.js';

export function renderDiffJson({ comparisons, warnings }: Diff): string {
  return `${stringify({ formatVersion: FORMAT_VERSION, comparisons, warnings })}\n`;
}
