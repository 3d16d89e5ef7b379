import { InputError } from '../input-error.js';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** A timer cannot be set for longer. */
const LONGEST_MS = 2 ** 31 - 1;

/** Reads `90`, `90s`, `1.5m` or `2h`, and returns milliseconds. */
export function parseDuration(text: string): number {
  const match = /^(\d+(?:\.\d+)?|\.\d+)\s*(ms|s|m|h)?$/i.exec(text.trim());
  const ms = match ? Number(match[1]) * (UNIT_MS[match[2]?.toLowerCase() ?? 's'] ?? 0) : 0;
  if (ms < 1 || ms > LONGEST_MS) throw new InputError(`"${text}" is not a duration. Write it like 30s, 5m or 2h`);
  return Math.round(ms);
}
