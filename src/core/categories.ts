export const CATEGORIES = ['parameter', 'gradient', 'optimizer', 'activation', 'anonymous'] as const;
export type Category = (typeof CATEGORIES)[number];

/** Tells tensors of one category apart. docs/reports.md lists which roles each category has. */
export const ROLES = [
  'trainable',
  'frozen',
  'weight',
  'slot',
  'scalar',
  'saved',
  'temporary',
  'input',
  'kept',
  'other',
] as const;
export type Role = (typeof ROLES)[number];

export type CategoryBytes = Record<Category, number>;

export function noBytes(): CategoryBytes {
  return { parameter: 0, gradient: 0, optimizer: 0, activation: 0, anonymous: 0 };
}

export function totalOf(bytes: CategoryBytes): number {
  return bytes.parameter + bytes.gradient + bytes.optimizer + bytes.activation + bytes.anonymous;
}
