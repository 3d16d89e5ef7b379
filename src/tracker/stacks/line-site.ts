import type { Site } from '../../core/source-lines.js';
import type { KnownStack } from './stack-table.js';

/** A stack's innermost line of the user's, without that line's running totals. */
export function siteOf(stack: KnownStack | undefined): Site | null {
  return stack?.line ? { file: stack.line.file, line: stack.line.line } : null;
}
