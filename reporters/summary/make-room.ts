// What to try when the work did not fit. It goes by where the memory was, since only some of it goes by the batch.
import { bytesDrivenBy, type Driver, type Holder, PURPOSES } from '../../src/core/oom/holders.js';
import type { PostMortem } from '../../src/core/oom/post-mortem.js';
import type { Saving } from '../../src/core/savings/evidence.js';
import { bytesOf } from '../../src/core/snapshot.js';
import { formatSite } from '../../src/core/source-lines.js';
import { formatBytes, formatShare } from '../../src/core/units.js';

export interface Whereabouts {
  holders: Holder[];
  savings: Saving[];
  requestedBytes: number | null;
  failure: PostMortem['failure'];
  cwd: string | undefined;
}

export const PLAN = '`tfjs-memlab plan` finds the largest batch that fits.';
const SMALLER = `Use a smaller batch, input or model. ${PLAN}`;
/** A line that holds this much in vain is the first thing to mend. */
const LARGE_SHARE = 0.3;
/** Adam makes about 14 temporaries for a weight. More than this many times the largest weight are of several weights. */
const TEMPORARIES_OF_ONE_WEIGHT = 20;

function adviceOn(driver: Driver, share: string, { holders, savings, cwd }: Whereabouts): string {
  const canSave = savings.some(({ kind }) => kind === 'save-memory');
  const held = (purpose: Holder['purpose']): Holder[] => holders.filter((holder) => holder.purpose === purpose);
  if (driver === 'batch') {
    const fix = canSave ? 'Run with --save-memory, or use a smaller batch or input' : 'Use a smaller batch or input';
    return `${fix}: ${share} of the tensors go by the batch. ${PLAN}`;
  }
  if (driver === 'program') {
    const site = held('other tensors')[0]?.site;
    const where = site ? `, most of all at ${formatSite(site, cwd)}` : '';
    return `Hold less at once: ${share} of the tensors are the program's own${where}. Keep a dataset in typed arrays and make each batch's tensor when it is needed, or work on smaller pieces.`;
  }
  const fewerSlots = held('optimizer slots').length > 0 ? ['an optimizer with no slots (tf.train.sgd)'] : [];
  if (driver === 'model') {
    const fewerTrained = held("weights' gradients").length > 0 ? ['fewer trainable weights'] : [];
    const choices = [...fewerSlots, ...fewerTrained, 'a smaller model'].join(', or ');
    return `Use ${choices}: ${share} of the tensors go by the weights, whatever the batch.`;
  }
  const largestWeight = Math.max(0, ...held('weights').flatMap(({ rows }) => rows.map((row) => row.bytes / row.count)));
  const isOfSeveral = bytesOf(held('update temporaries')) > TEMPORARIES_OF_ONE_WEIGHT * largestWeight;
  const fixes = [
    ...(canSave ? ['run with --save-memory'] : []),
    ...(isOfSeveral
      ? ["give each weight an optimizer of its own, which frees that weight's temporaries before the next"]
      : []),
    ...(isOfSeveral ? [] : [`use ${[...fewerSlots, 'a smaller model'].join(', or ')}`]),
  ].join(', or ');
  return `${fixes.charAt(0).toUpperCase()}${fixes.slice(1)}: ${share} of the tensors are the update's temporaries, whatever the batch.`;
}

export function howToMakeRoom(facts: Whereabouts): string {
  const { holders, savings, requestedBytes, failure, cwd } = facts;
  const totalBytes = bytesOf(holders);
  const isUpdate = failure?.phase === 'update';
  if (totalBytes === 0 || (!isUpdate && (requestedBytes ?? 0) > totalBytes)) return SMALLER;
  const [first] = savings;
  if (first?.kind === 'allocator' && !failure)
    return `Set MALLOC_MMAP_THRESHOLD_=65536: malloc kept ${formatBytes(first.bytes)} that was freed.`;
  const mendable = savings.find(({ kind }) => kind === 'pile-up' || kind === 'unused');
  if (mendable?.site && mendable.bytes >= LARGE_SHARE * totalBytes) {
    const share = formatShare(mendable.bytes, totalBytes);
    return `Free the tensors of ${formatSite(mendable.site, cwd)} as they are done with: they were ${share} of all.`;
  }
  // An update that fails early has yet to make most of its temporaries, and none of them goes by the batch.
  const drivers = [...new Set(Object.values(PURPOSES))].filter((driver) => !isUpdate || driver !== 'batch');
  const largest = drivers.reduce((a, b) => (bytesDrivenBy(holders, b) > bytesDrivenBy(holders, a) ? b : a));
  return adviceOn(largest, formatShare(bytesDrivenBy(holders, largest), totalBytes), facts);
}
