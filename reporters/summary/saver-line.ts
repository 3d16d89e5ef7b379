import type { Profile } from '../../src/core/profile.js';
import { snapshotLabelled } from '../../src/core/profile.js';
import { tensorBytesOf } from '../../src/core/snapshot.js';
import { formatBytes, formatCount, formatShare } from '../../src/core/units.js';

/** Below this, the difference is within the error of the saver's estimate. */
const NOTABLE_FALL = 1.1;

/** What the memory saver kept and what it spent. Empty for a run without it. */
export function renderSaverLine(profile: Profile): string {
  const saver = profile.recording?.saver;
  const peak = snapshotLabelled(profile, 'peak');
  if (!saver || !peak) return '';
  const { unsavedPeakBytes, kernels, repeatedKernels, work, repeatedWork } = saver;
  if (kernels === 0)
    return 'The memory saver was on, and found no large op inside a tidy or a training step to put off.\n';
  const keptBytes = tensorBytesOf(peak);
  const kept =
    unsavedPeakBytes < NOTABLE_FALL * keptBytes
      ? 'The memory saver did not lower the peak.'
      : `The memory saver kept at most ${formatBytes(keptBytes)} of tensors, in place of ${formatBytes(unsavedPeakBytes)} or more.`;
  const spent =
    repeatedKernels === 0
      ? 'It ran no kernel twice.'
      : `It ran ${formatCount(repeatedKernels, 'kernel')} again, for about ${formatShare(repeatedWork, work)} more work.`;
  return `${kept}\n${spent}\n`;
}
