import type { Probe } from '../core/probe.js';

export function createProbe(_run: { planned: boolean }): Probe {
  return {
    attach: (backend) => [{ device: backend.usesGpu ? 'gpu:0' : 'cpu', backend: backend.name, source: null }],
    read: () => ({}),
  };
}
