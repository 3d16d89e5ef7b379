import path from 'node:path';
import { condaPrefix, toolsDir } from '../shell.mjs';

export const name = 'TensorBoard';
export const tensorboardPath = path.join(toolsDir, 'tensorboard', 'bin', 'tensorboard');

export function install() {
  // TensorBoard 2.20 imports pkg_resources, which later setuptools drop.
  return condaPrefix('tensorboard', ['tensorboard=2.20', 'python=3.12', 'setuptools<81']) !== null;
}
