import path from 'node:path';
import { condaPrefix, toolsDir } from '../shell.mjs';

export const name = 'Prometheus';
/** Holds `prometheus` and `promtool`. */
export const prometheusBin = path.join(toolsDir, 'prometheus', 'bin');

export function install() {
  return condaPrefix('prometheus', ['prometheus']) !== null;
}
