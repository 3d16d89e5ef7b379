// The preload behind `--profile 1`. With no such flag it installs no hook, and loads none of the profiler.
import { activeSession } from './node/active-session.js';
import { loadProfiler } from './node/load.js';
import { refuse } from './node/plan/refuse.js';
import { scriptOutputDir, takeProfileFlags } from './node/profile-flags.js';
import { inheritedSettings } from './node/settings.js';
import type * as Profiler from './profiler.js';

const { enabled, profileDir, rest } = takeProfileFlags(process.argv);
process.argv.splice(0, process.argv.length, ...rest);

const inherited = inheritedSettings();
if (inherited?.planned && !activeSession()) refuse(`${process.argv[1]} started without the preload`);
if (inherited && enabled !== false) loadProfiler<typeof Profiler>().joinRun(inherited);
else if (enabled) loadProfiler<typeof Profiler>().startRun(profileDir ?? scriptOutputDir(rest));
