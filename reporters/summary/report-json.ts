import { processMemoryOf } from '../../src/core/process-memory.js';
import type { Profile } from '../../src/core/profile.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import { renderJson } from '../text/json.js';
import { describeSavings } from './savings.js';

/** `views` adds the fields of `--by`. */
export function renderReportJson(profile: Profile, snapshot: Snapshot, views: object = {}): string {
  const devices = snapshot.devices.map((device) => ({
    ...device,
    tensors: device.tensors.map(({ stacks: _stacks, ...row }) => row),
  }));
  const memory = profile.recording && processMemoryOf(profile.recording);
  return renderJson({
    steps: profile.steps,
    snapshots: profile.snapshots.map(({ label }) => label),
    warnings: profile.warnings,
    snapshot: { ...snapshot, devices },
    outOfMemory: profile.outOfMemory,
    process: { peakRssBytes: memory?.peakRssBytes ?? null, untrimmedRssBytes: memory?.untrimmedBytes ?? null },
    savings: describeSavings(profile),
    fallback: profile.recording?.devices.find(({ fallback }) => fallback)?.fallback ?? null,
    saver: profile.recording?.saver ?? null,
    end: profile.recording?.end ?? null,
    ...views,
  });
}
