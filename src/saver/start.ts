// `import 'tfjs-memlab/save-memory'` in a page or a worker.
import { saveMemory } from './save-memory.js';

saveMemory();

export { saveMemory };
