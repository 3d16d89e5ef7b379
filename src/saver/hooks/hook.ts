import type { Place } from '../../tfjs/method-chain.js';

/** Wraps a method until the saver stops. `place` says on which side of a tracker's wrapper this one goes. */
export type Hook = <Target extends object, Name extends keyof Target>(
  target: Target,
  name: Name,
  place: Place,
  make: (inner: Target[Name]) => Target[Name],
) => void;
