import { InputError } from './input-error.js';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
export const MIB = 1024 ** 2;

function scale(bytes: number): [value: number, unit: string] {
  let value = bytes;
  let power = 0;
  for (; Math.abs(value) >= 1024 && power < UNITS.length - 1; power++) value /= 1024;
  return [value, UNITS[power] ?? ''];
}

/** `732.42 MiB`, `512 B`, or `not measured` for an unknown. */
export function formatBytes(bytes: number | null): string {
  if (bytes === null) return 'not measured';
  const [value, unit] = scale(bytes);
  return unit === 'B' ? `${Math.round(value)} B` : `${value.toFixed(2)} ${unit}`;
}

/** `+1.50 MiB`, `-512 B`. */
export function formatChange(bytes: number): string {
  return `${bytes > 0 ? '+' : ''}${formatBytes(bytes)}`;
}

/** `732.42M`, `512.00B`, as pytorch_memlab prints sizes. */
export function formatMemlabSize(bytes: number): string {
  const [value, unit] = scale(bytes);
  return `${value.toFixed(2)}${unit.charAt(0)}`;
}

export function shareOf(part: number, whole: number): number {
  return whole === 0 ? 0 : part / whole;
}

export function formatShare(part: number, whole: number): string {
  return `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(1)}%`;
}

/** `1 step`, `1,200 steps`. */
export function formatCount(count: number, noun: string): string {
  // toLocaleString would load ICU's number formats, which takes longer than writing a report.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

/** `40 seconds`, `3 hours`: in the largest unit of which there are two or more. */
export function formatDuration(seconds: number): string {
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, length] = units.find(([, length]) => seconds >= 2 * length) ?? ['second', 1];
  return formatCount(Math.round(seconds / length), unit);
}

/** Reads `8GiB`, `8Gi`, `1.5 G` or `1024`. Every unit is a power of 1024, `GB` too, as on a graphics card's box. */
export function parseSize(text: string): number {
  const match = /^(\d+(?:\.\d+)?|\.\d+)\s*(?:([kmgt])i?b?|b)?$/i.exec(text.trim());
  if (!match) throw new InputError(`"${text}" is not a size. Write it like 512MiB or 8GiB`);
  const power = match[2] ? 'kmgt'.indexOf(match[2].toLowerCase()) + 1 : 0;
  return Math.round(Number(match[1]) * 1024 ** power);
}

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
