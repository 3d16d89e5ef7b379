// Loaded first into every Node process and worker that `tfjs-memlab run` starts.
import { loadProfiler } from './active-session.js';
import { inheritedSettings } from './settings.js';

const settings = inheritedSettings();
if (settings) loadProfiler().joinRun(settings);
