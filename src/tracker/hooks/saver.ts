import { type DeferralWatcher, deferralOf } from '../../tfjs/deferral.js';
import { type CallNote, DeferredKernels } from '../activity/deferred-kernels.js';
import type { HookParts } from './parts.js';

/** Hears of the kernels that the memory saver puts off, whether it is running yet or not. */
export function hookSaver(parts: HookParts): void {
  const { engine, patches, buffers, lifetimes, listeners } = parts;
  const deferral = deferralOf(engine);
  const kernels = new DeferredKernels(parts);
  const synced = <Result>(work: () => Result): Result | undefined =>
    patches.runSynced(() => {
      // The fast path knows nothing of stand-ins, so a saved run is tracked in full.
      buffers.arePredictable = false;
      return work();
    });
  const watcher: DeferralWatcher<CallNote | undefined> = {
    deferred: () =>
      synced(() => {
        listeners.kernelDeferred();
        return kernels.noteCall();
      }),
    willHold: (tensor) => synced(() => kernels.willHold(tensor)),
    runBegan: () => synced(() => kernels.runBegan()),
    kernelBegan: (note, makes) => synced(() => kernels.kernelBegan(note, makes)),
    kernelFailed: (error, call) => synced(() => kernels.kernelFailed(error, call)),
    kernelEnded: (outputs) => synced(() => kernels.kernelEnded(outputs)),
    settled: (tensor) => synced(() => lifetimes.settled(tensor)),
    runEnded: (totals) =>
      synced(() => {
        kernels.runEnded();
        listeners.deferredRunEnded(totals);
      }),
  };
  deferral.watchers = [...deferral.watchers, watcher];
  patches.onUndo(() => {
    deferral.watchers = deferral.watchers.filter((other) => other !== watcher);
  });
}
