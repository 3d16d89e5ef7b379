import type { PointRecord } from '../core/records.js';
import type { Entry } from './entries.js';
import type { Engine, Tensor } from './tfjs-types.js';
import type { Tracker } from './tracker.js';

export class LeakWatch {
  constructor(_tracker: Tracker) {}
  watchEngine(_engine: Engine): void {}
  born(_entry: Entry, _tensor: Tensor): void {}
  assigned(_entry: Entry, _earlier: Entry): void {}
  read(_entry: Entry): void {}
  dying(_entry: Entry, _isAssign: boolean): void {}
  beforePoint(_kind: PointRecord['kind']): void {}
  finish(): void {}
}
