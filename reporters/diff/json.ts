import type { Diff } from '../../src/core/diff/diff.js';
import { renderJson } from '../text/json.js';

export function renderDiffJson({ comparisons, warnings }: Diff): string {
  return renderJson({ comparisons, warnings });
}
