import type { LeakReport } from '../leaks/report.js';
import { METERS } from '../meters.js';
import type { OutOfMemory } from '../oom/post-mortem.js';
import { processMemoryOf } from '../process-memory.js';
import type { Analysis, MeasuredProfile } from '../profile.js';
import { gaugeOf } from '../reading.js';
import type { CaptureRecord } from '../records.js';
import { MIB } from '../units.js';
import { LEAST_SAVING_BYTES, type Saving, type SavingsRecord } from './evidence.js';

/** A saving matters if it takes this share off the tensors' peak. */
const LEAST_SHARE = 0.05;
/** RSS differs by tens of MiB from run to run, and malloc always keeps some, so it takes more for this one to matter. */
const LEAST_KEPT = { share: 0.25, bytes: 64 * MIB };
/** About this much of what malloc keeps is in small blocks, which the fix leaves as they are. */
const SMALL_BLOCKS_BYTES = 10 * MIB;
const MOST_SAVINGS = 8;

function keptByMalloc({ recording }: MeasuredProfile): Saving[] {
  const memory = processMemoryOf(recording);
  if (!memory || memory.keptBytes < Math.max(LEAST_KEPT.bytes, LEAST_KEPT.share * memory.peakRssBytes)) return [];
  return [
    {
      kind: 'allocator',
      bytes: memory.keptBytes - SMALL_BLOCKS_BYTES,
      peakAfterBytes: null,
      site: null,
      tensors: null,
      lastRead: null,
    },
  ];
}

/** WebGL's pool can be turned off, and the GPU then holds only what is in use. WebGPU's cannot. */
function keptByTexturePool({ recording: { devices, highest } }: MeasuredProfile): Saving[] {
  return devices.flatMap(({ device, source }): Saving[] => {
    const [peak, peakInUse] = [
      gaugeOf(highest, device, 'peak') ?? 0,
      gaugeOf(highest, device, 'peakInUse') ?? Infinity,
    ];
    const bytes = peak - peakInUse;
    if (source !== METERS.webgl.name || bytes < Math.max(LEAST_SAVING_BYTES, LEAST_KEPT.share * peak)) return [];
    return [{ kind: 'allocator', bytes, peakAfterBytes: null, site: null, tensors: null, lastRead: null, device }];
  });
}

/** Ranks the ways to lower the peak, or to get past the failure where an allocation failed. */
export class SavingsAnalysis implements Analysis {
  #atPeak: SavingsRecord | null = null;
  #atFailure: SavingsRecord | null = null;

  observe(record: CaptureRecord): void {
    if (record.type !== 'savings') return;
    if (record.atFailure) this.#atFailure = record;
    else this.#atPeak = record;
  }

  result(profile: MeasuredProfile, leaks: LeakReport, outOfMemory: OutOfMemory | null): Saving[] {
    const details = outOfMemory?.details;
    // Tensors and malloc take no room in V8's heap.
    if (details?.limitKind === 'heap') return [];
    const { savings = [], tensorBytes = 0 } = (details?.failure ? this.#atFailure : this.#atPeak) ?? {};
    // A leak is never read again either, and has a verdict and a fix of its own.
    const isLeak = ({ kind, site }: Saving): boolean =>
      kind === 'unused' &&
      leaks.findings.some(
        (leak) => leak.verdict === 'leak' && leak.site?.line === site?.line && leak.site?.file === site?.file,
      );
    // A run that was cut short may have been about to read what it never had.
    const isDoubtful = ({ kind, lastRead }: Saving): boolean =>
      kind === 'unused' && lastRead === null && profile.recording.end?.exitCode !== 0;
    const matters = ({ bytes, peakAfterBytes }: Saving): boolean =>
      (peakAfterBytes === null ? bytes : tensorBytes - peakAfterBytes) >= LEAST_SHARE * tensorBytes;
    // What malloc keeps, it can hand out again, so only a process that was killed for its size has lacked that.
    const ofMalloc = details?.failure ? [] : keptByMalloc(profile);
    return [
      ...savings.filter((saving) => matters(saving) && !isLeak(saving) && !isDoubtful(saving)),
      ...ofMalloc,
      ...keptByTexturePool(profile),
    ]
      .sort((a, b) => b.bytes - a.bytes)
      .slice(0, MOST_SAVINGS);
  }
}
