import type { DeviceInfo } from '../../src/core/reading.js';

/** Null unless tfjs-node-gpu ran on the CPU beside a card. */
export function describeFallback({ fallback }: DeviceInfo): string | null {
  if (!fallback) return null;
  const { card, missingLibraries } = fallback;
  const cause =
    missingLibraries.length > 0
      ? `TensorFlow could not load ${missingLibraries.join(', ')}`
      : 'TensorFlow did not take it';
  return `tfjs-node-gpu fell back to the CPU, though there is a card${card ? ` (${card})` : ''}: ${cause}. \`tfjs-memlab doctor\` says how to mend that.`;
}
