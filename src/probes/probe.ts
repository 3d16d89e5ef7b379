import type { Probe } from '../core/probe.js';

export function createProbe(): Probe {
  return {
    attach: (backend) => [{ device: backend.usesGpu ? 'gpu:0' : 'cpu', backend: backend.name, source: null }],
    read: () => ({}),
  };
}
