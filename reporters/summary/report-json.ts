import type { Profile } from '../../src/core/profile.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import { renderJson } from '../text/json.js';

/** `views` adds the fields of `--by`. */
export function renderReportJson(profile: Profile, snapshot: Snapshot, views: object = {}): string {
  const devices = snapshot.devices.map((device) => ({
    ...device,
    tensors: device.tensors.map(({ stacks: _stacks, ...row }) => row),
  }));
  return renderJson({
    steps: profile.steps,
    snapshots: profile.snapshots.map(({ label }) => label),
    warnings: profile.warnings,
    snapshot: { ...snapshot, devices },
    outOfMemory: profile.outOfMemory,
    fallback: profile.recording?.devices.find(({ fallback }) => fallback)?.fallback ?? null,
    end: profile.recording?.end ?? null,
    ...views,
  });
}
