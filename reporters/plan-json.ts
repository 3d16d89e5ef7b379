import type { Plan } from '../src/core/plan/plan.js';
import { renderJson } from './json.js';

export function renderPlanJson(plan: Plan): string {
  return renderJson(plan);
}
