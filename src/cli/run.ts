import { InputError } from '../core/input-error.js';
import { shortPath } from '../core/source-lines.js';
import { formatBytes, MIB, parseSize } from '../core/units.js';
import { checkProgram, statusOf } from '../node/launch/launch.js';
import { runProgram } from '../node/launch/run-program.js';
import { newRun, removeUnusedFolder } from '../node/output/run-folder.js';
import { scriptOutputDir, takeProfileFlags } from '../node/profile-flags.js';
import { say } from '../node/say.js';
import type { RunSettings } from '../node/settings.js';
import type { Listening } from '../node/watch/server.js';
import type { Watch } from '../node/watch/watch.js';
import { memoryLimitEnvironment } from '../probes/memory-limit.js';
import { defineCommand, textOption } from './command.js';
import { listeningOf, listeningOptions } from './listening.js';

function rehearsalNotice(limitBytes: number): string {
  const pool = formatBytes(limitBytes - (limitBytes % MIB));
  return `rehearsing a pool of ${pool} with TensorFlow's BFC allocator. Any GPU is hidden, and the program runs on the CPU. A GPU's layout copies and cuDNN's workspace are not rehearsed, so a card can need more: tfjs-memlab plan counts them.`;
}

async function startWatch(settings: RunSettings, listening: Listening): Promise<Watch> {
  // Loaded late, since it brings in a server and every reader, and most runs do not need it.
  const { Watch } = await import('../node/watch/watch.js');
  const watch = new Watch(shortPath(settings.outputDir, process.cwd()), () => settings, listening);
  try {
    // Standard output is the program's.
    say(`watching at ${await watch.start()}`);
  } catch (error) {
    removeUnusedFolder(settings);
    throw error;
  }
  return watch;
}

export default defineCommand({
  usage: ['run [OPTIONS] SCRIPT [ARGS...]', 'run [OPTIONS] -- COMMAND [ARGS...]'],
  options: {
    'output-dir': textOption('The folder for the reports'),
    'memory-limit': textOption("Rehearse a card's memory, such as 8GiB, on the CPU with TensorFlow's GPU allocator"),
    watch: { type: 'boolean', describe: 'Serve a live page and /metrics while the program runs' },
    ...listeningOptions('a free one'),
  },
  startsProgram: () => true,
  async run(options, program) {
    checkProgram(program);
    const listening = options.watch ? listeningOf(options, 0) : null;
    if (!listening && (options.port ?? options.host ?? options['allow-host']) !== undefined) {
      throw new InputError('--port, --host and --allow-host go with --watch');
    }
    const limit = options['memory-limit'] === undefined ? null : parseSize(options['memory-limit']);
    const env = limit === null ? {} : memoryLimitEnvironment(limit);
    const { words } = program;
    const scriptDir = scriptOutputDir(words);
    const settings = newRun(
      options['output-dir'] ?? takeProfileFlags(words).profileDir ?? scriptDir,
      words[0],
      scriptDir,
    );
    if (limit !== null) say(rehearsalNotice(limit));
    const watch = listening && (await startWatch(settings, listening));
    const { end } = await runProgram(program, settings, { env }).finally(() => watch?.finish());
    // A shell stops its own loop only if the command died of the signal.
    if (end.signal === 'SIGINT') process.kill(process.pid, 'SIGINT');
    return statusOf(end);
  },
});
