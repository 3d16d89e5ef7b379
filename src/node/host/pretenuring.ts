// Keeps a profiled training's garbage in V8's young space.
//
// Until V8 has optimized TF.js's tape, each node's closure is made in the old space, and so keeps the node's arrays
// alive through a scavenge. Once its young space is at its largest, V8 concludes that such arrays last, and makes all
// later ones in the old space too, where each holds a dead tensor until a full collection. A small program gets past
// that stage first. The profiler's own loading grows the young space sooner, and cost 200,000 tiny steps 170 MiB so.
import { setFlagsFromString } from 'node:v8';

/** Returns the function that lets V8 draw such conclusions again. */
export function pausePretenuring(): () => void {
  if (process.execArgv.some((flag) => flag.includes('pretenuring'))) return () => {};
  setFlagsFromString('--no-allocation-site-pretenuring');
  return () => setFlagsFromString('--allocation-site-pretenuring');
}
