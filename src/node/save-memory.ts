import { type MemorySaver, type SaveMemoryOptions, startSaver } from '../saver/save-memory.js';
import { currentEngine } from '../tfjs/engine-watch.js';
import { preferPoolAllocator } from './allocator-choice.js';
import { loadedPackages } from './loaded-packages.js';

/**
 * Lowers the peak memory of training, and of any long `tidy`, with no change to a result. A second call only changes
 * the options. Called before TensorFlow loads, it also chooses the allocator that lets resident memory fall.
 */
export function saveMemory(options?: SaveMemoryOptions): MemorySaver {
  const saver = startSaver(options ?? {}, loadedPackages());
  if (!currentEngine()) preferPoolAllocator(process.env);
  return saver;
}
