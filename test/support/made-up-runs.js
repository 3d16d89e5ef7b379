// Profiles of runs that no program made, for sizes and names that would be slow or awkward to get from TensorFlow.
import { ProfileReducer } from '../../dist/src/core/reducer.js';

const FRAMES = [{ file: '/project/train.js', line: 7, functionName: 'train', owner: 'user' }];

export class MadeUpRun {
  #sink;
  #categories = { parameter: 0, gradient: 0, optimizer: 0, activation: 0, anonymous: 0 };
  #kinds = [];
  #timeMs = 0;

  /** `sink` takes the records. `run` replaces fields of the first. */
  constructor({ device = 'gpu:0', script = '/project/train.js', sink = new ProfileReducer(), run: own } = {}) {
    this.#sink = sink;
    this.device = device;
    const run = { runId: 'made-up', startedAt: '2026-01-02T03:04:05.000Z', command: [script], cwd: '/project' };
    this.add({ type: 'run', ...run, pid: 1, threadId: 0, nodeVersion: '20.19.0', planned: false, ...own });
    this.add({ type: 'device', device, backend: 'tensorflow', source: 'a made-up allocator' });
    this.add({ type: 'stack', id: 1, frames: FRAMES });
  }

  add(record) {
    this.#sink.add(record);
  }

  /** Makes one tensor, and returns its kind. */
  make(name, bytes, fields = {}) {
    const like = { category: 'anonymous', role: 'other', dtype: 'float32', owner: null, op: 'zeros', layer: null };
    const kind = { ...like, name, bytes, shape: [bytes / 4], device: this.device, inferred: false, ...fields };
    const id = this.#kinds.push(kind);
    this.add({ type: 'kind', id, stack: 1, ...kind });
    this.change(id, 1);
    return id;
  }

  change(id, count) {
    const { category, bytes } = this.#kinds[id - 1];
    this.#categories[category] += count * bytes;
    this.add({ type: 'changes', changes: [id, count] });
  }

  /** Ends a step, or takes a sample. Its peak is the live tensors and `passing` bytes of activations. */
  point({ kind = 'train', passing = 0, allocated, limit, afterMs = 2 } = {}) {
    this.#timeMs += afterMs;
    const peak = { ...this.#categories, activation: this.#categories.activation + passing };
    const reading = this.#reading(allocated, limit);
    this.add({ type: 'point', kind, timeMs: this.#timeMs, peak, reading, forward: null, backward: null });
  }

  snapshot(label, step, allocated) {
    this.add({ type: 'snapshot', label, step, offset: [], reading: this.#reading(allocated) });
  }

  profile() {
    return this.#sink.profile();
  }

  #reading(allocated, limit) {
    const gauges = Object.entries({ allocated, limit }).filter(([, bytes]) => bytes !== undefined);
    return Object.fromEntries(gauges.map(([name, bytes]) => [`${this.device}/${name}`, bytes]));
  }
}
