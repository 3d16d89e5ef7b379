import { Counter, Gauge, Registry } from 'prom-client';
import { CATEGORIES } from '../../core/categories.js';
import { type LineBytes, runFigures } from '../../core/watch/run-figures.js';
import { PROCESS_STATES, type WatchedRun } from '../../core/watch/watched-run.js';

type Series = [labels: Record<string, string>, value: number];

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** The body of /metrics. A figure that is not known has no series, where 0 would mislead. */
export function renderMetrics({ processes }: WatchedRun): Promise<string> {
  const figures = runFigures(processes, Date.now());
  // A registry for each scrape, so that a line that no longer leaks leaves no series behind.
  const registry = new Registry();
  const gauge = (name: string, help: string, series: Series[]): void => {
    const labelNames = Object.keys(series[0]?.[0] ?? {});
    if (series.length === 0) return;
    const made = new Gauge({ name: `tfjs_memlab_${name}`, help, labelNames, registers: [registry] });
    for (const [labels, value] of series) made.set(labels, value);
  };
  const single = (value: number | null): Series[] => (value === null ? [] : [[{}, value]]);
  const ofLines = (lines: LineBytes[]): Series[] => lines.map(({ bytes, ...labels }) => [labels, bytes]);

  gauge(
    'tensor_bytes',
    'Memory of the live tensors.',
    [...figures.tensorBytes].flatMap(([device, bytes]) =>
      CATEGORIES.map((category): Series => [{ device, category }, bytes[category]]),
    ),
  );
  gauge('peak_tensor_bytes', 'The most that the tensors of one process have taken.', single(figures.peakTensorBytes));
  gauge(
    'allocated_bytes',
    'Memory that the allocator has handed out.',
    [...figures.allocatedBytes].map(([device, bytes]) => [{ device }, bytes]),
  );
  gauge('leaked_bytes', 'Memory that a line is proven to have leaked.', ofLines(figures.leaked));
  gauge('growing_bytes', 'Memory of a line that keeps growing, as a cache may.', ofLines(figures.growing));
  gauge('seconds_left', 'Time until a memory limit is reached at the present growth.', single(figures.secondsLeft));
  gauge(
    'processes',
    'Processes and workers of the run.',
    PROCESS_STATES.map((state) => [{ state }, processes.filter((process) => process.state === state).length]),
  );
  const help = 'Training steps and predictions that have ended.';
  new Counter({ name: 'tfjs_memlab_steps_total', help, registers: [registry] }).inc(figures.steps);
  return registry.metrics();
}
