// `node --import tfjs-memlab/save-memory train.js`, or the program's first import.
import { saveMemory } from './node/save-memory.js';

saveMemory();

export { saveMemory };
