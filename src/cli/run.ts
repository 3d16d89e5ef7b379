import { InputError } from '../core/input-error.js';
import { shortPath } from '../core/source-lines.js';
import { formatBytes, MIB, parseSize } from '../core/units.js';
import { checkProgram, type Program, statusOf } from '../node/launch/launch.js';
import { type ProgramRun, runProgram } from '../node/launch/run-program.js';
import { newRun, removeUnusedFolder } from '../node/output/run-folder.js';
import { isPage } from '../node/page/page-address.js';
import type { PageRun } from '../node/page/run-page.js';
import { scriptOutputDir, takeProfileFlags } from '../node/profile-flags.js';
import { say } from '../node/say.js';
import type { RunSettings } from '../node/settings.js';
import type { Listening } from '../node/watch/server.js';
import type { Watch } from '../node/watch/watch.js';
import { memoryLimitEnvironment } from '../probes/memory-limit.js';
import { defineCommand, textOption } from './command.js';
import { listeningOf, listeningOptions } from './listening.js';
import { nameOfPage, PAGE_OPTIONS, pageRunOf, runPage } from './page-options.js';
import { startProgress } from './progress.js';
import { recomputeOf, SAVER_OPTIONS } from './saver-options.js';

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

type RunOptions = Record<'output-dir' | 'memory-limit' | 'duration', string | undefined>;

/** A run whose folder has been made. */
interface Prepared {
  settings: RunSettings;
  start(): Promise<ProgramRun>;
}

function prepareProgram(program: Program, options: RunOptions): Prepared {
  if (options.duration !== undefined) throw new InputError('--duration is for a page: a URL, or an HTML file');
  checkProgram(program);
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
  return { settings, start: () => runProgram(program, settings, { env }) };
}

function preparePage(page: PageRun, options: RunOptions): Prepared {
  if (options['memory-limit'] !== undefined) throw new InputError('--memory-limit is for a script, not a page');
  const settings = newRun(options['output-dir'] ?? null, nameOfPage(page));
  const start = (): Promise<ProgramRun> => {
    const progress = startProgress('Profiling the page. Ctrl-C ends the run', { besideProgram: true });
    return runPage(page, settings, process.stdout).finally(progress.stop);
  };
  return { settings, start };
}

export default defineCommand({
  usage: ['run [OPTIONS] SCRIPT [ARGS...]', 'run [OPTIONS] -- COMMAND [ARGS...]', 'run [OPTIONS] URL | PAGE.html'],
  options: {
    'output-dir': textOption('The folder for the reports'),
    'memory-limit': textOption("Rehearse a card's memory, such as 8GiB, on the CPU with TensorFlow's GPU allocator"),
    ...SAVER_OPTIONS,
    watch: { type: 'boolean', describe: 'Serve a live page and /metrics while the program runs' },
    ...listeningOptions('a free one'),
    duration: textOption('For a page: end the run after this long, such as 30s or 5m'),
    ...PAGE_OPTIONS,
  },
  startsProgram: (operand) => !isPage(operand),
  async run(options, program) {
    const page = pageRunOf(options, program);
    const listening = options.watch ? listeningOf(options, 0) : null;
    if (!listening && (options.port ?? options.host ?? options['allow-host']) !== undefined) {
      throw new InputError('--port, --host and --allow-host go with --watch');
    }
    const recompute = recomputeOf(options);
    const { settings, start } = page ? preparePage(page, options) : prepareProgram(program, options);
    settings.recompute = recompute;
    const watch = listening && (await startWatch(settings, listening));
    const { end } = await start().finally(() => watch?.finish());
    if (page?.durationMs && end.signal === 'SIGTERM') return 0;
    // A shell stops its own loop only if the command died of the signal.
    if (end.signal === 'SIGINT') process.kill(process.pid, 'SIGINT');
    return statusOf(end);
  },
});
