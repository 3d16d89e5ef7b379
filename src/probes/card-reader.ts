import { type GaugeReader, type Gauges, setKnown } from './gauges.js';
import type { Card } from './nvml.js';

const CARD_EVERY_MS = 1000;
/** NVML can take many milliseconds on a busy card. It gets at most one part in this many of the run's time. */
const CARD_SHARE = 200;

/** One card as NVML sees it. Between readings the last one stands in, marked as carried. */
export function cardReader(device: string, card: Card): GaugeReader {
  const cardCarried = `${device}/cardCarried`;
  const pool = `${device}/pool`;
  let latest: Gauges = {};
  let latestPool: number | undefined;
  let nextMs = 0;
  return (reading, depth) => {
    const startMs = performance.now();
    // CUDA's context is this process's share of the card less the pool, so both must be read at the same moment.
    const poolBytes = reading[pool];
    const isDue = depth === 'exact' || startMs >= nextMs || (poolBytes ?? 0) > (latestPool ?? 0);
    if (isDue) {
      const { totalBytes, freeBytes, ownBytes, othersBytes } = card.use();
      latest = {};
      latestPool = poolBytes ?? latestPool;
      setKnown(latest, `${device}/`, {
        cardFree: freeBytes,
        cardOthers: othersBytes,
        cardOwn: ownBytes,
        context: ownBytes !== null && poolBytes !== undefined && ownBytes >= poolBytes ? ownBytes - poolBytes : null,
        cardTotal: totalBytes,
      });
      nextMs = startMs + Math.max(CARD_EVERY_MS, CARD_SHARE * (performance.now() - startMs));
    }
    reading[cardCarried] = Number(!isDue);
    Object.assign(reading, latest);
    return isDue ? 0 : nextMs;
  };
}
