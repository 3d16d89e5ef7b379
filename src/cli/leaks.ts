import { renderLeaksJson } from '../../reporters/leaks/json.js';
import { renderLeaksText } from '../../reporters/leaks/text.js';
import { InputError } from '../core/input-error.js';
import type { LeakReport, LeakVerdict } from '../core/leaks/report.js';
import { endingOf, mergeReports } from '../core/leaks/verdict.js';
import { cwdOf, type Profile } from '../core/profile.js';
import type { RunEnd } from '../core/records.js';
import { type Site, shortPath } from '../core/source-lines.js';
import { parseDuration } from '../core/units.js';
import { readExcerpt } from '../node/input/source-files.js';
import { isScript, profilesAt } from '../node/input/targets.js';
import { checkProgram, type Program } from '../node/launch/launch.js';
import { type ProgramRun, runProgram } from '../node/launch/run-program.js';
import { newRun } from '../node/output/run-folder.js';
import { isPage } from '../node/page/page-address.js';
import type { PageRun } from '../node/page/run-page.js';
import { scriptOutputDir } from '../node/profile-flags.js';
import { say } from '../node/say.js';
import type { RunSettings } from '../node/settings.js';
import { defineCommand, textOption } from './command.js';
import { outputOptions, writeOutput } from './output.js';
import { filesNamedBy, refuseToOverwrite } from './overwrite-check.js';
import { nameOfPage, PAGE_OPTIONS, pageRunOf, runPage } from './page-options.js';
import { openProfileWithProgress, startProgress } from './progress.js';

interface Watched {
  profiles: Profile[];
  /** Null for an earlier run. */
  end: RunEnd | null;
  /** Why the recording is missing or was cut short, if it is. */
  failures: string[];
}

interface WatchOptions {
  outputDir: string | undefined;
  duration: string | undefined;
  /** Standard output is for the JSON alone, so the program's goes to standard error. */
  keepsStdout: boolean;
}

const WORST_FIRST: readonly LeakVerdict[] = ['leak', 'suspect', 'inconclusive', 'clean'];

const NO_EVIDENCE: LeakReport = {
  verdict: 'inconclusive',
  findings: [],
  disposedUses: [],
  iterations: 0,
  notes: ['A text report holds no evidence of leaks. Name the capture that lay beside it, or the script.'],
};

const THOROUGH = { thorough: true, printsSummary: false };

async function watch(settings: RunSettings, run: () => Promise<ProgramRun>): Promise<Watched> {
  const progress = startProgress('Watching for leaks. Ctrl-C ends the run and gives the verdict', {
    besideProgram: true,
  });
  const { end, captures, failures } = await run().finally(progress.stop);
  if (captures[0]) say(`the run's files are in ${shortPath(settings.outputDir, process.cwd())}`);
  return { profiles: captures.map((capture) => openProfileWithProgress(capture)), end, failures };
}

function watchProgram(program: Program, { outputDir, duration, keepsStdout }: WatchOptions): Promise<Watched> {
  checkProgram(program);
  const durationMs = duration === undefined ? null : parseDuration(duration);
  const { words } = program;
  const settings = { ...newRun(outputDir ?? null, words[0], scriptOutputDir(words)), ...THOROUGH };
  const interrupt = durationMs === null ? undefined : AbortSignal.timeout(durationMs);
  return watch(settings, () =>
    runProgram(program, settings, { interrupt, stdio: ['inherit', keepsStdout ? 2 : 'inherit', 'inherit'] }),
  );
}

function watchPage(page: PageRun, { outputDir, keepsStdout }: WatchOptions): Promise<Watched> {
  const settings = { ...newRun(outputDir ?? null, nameOfPage(page)), ...THOROUGH };
  return watch(settings, () => runPage(page, settings, keepsStdout ? process.stderr : process.stdout));
}

function reopen([target, ...extra]: string[]): Watched {
  if (target === undefined || extra.length > 0) {
    throw new InputError("leaks takes a SCRIPT and its arguments, or one PATH: an earlier run's folder or capture");
  }
  return { profiles: profilesAt(target).map((path) => openProfileWithProgress(path)), end: null, failures: [] };
}

function renderText(report: LeakReport, [first]: Profile[]): string {
  // Node has read the source by the first tensor, so a file that is newer than the capture has changed since the run.
  const ranAt = Date.parse(first?.recording?.run.startedAt ?? '');
  return renderLeaksText(report, { cwd: first && cwdOf(first), excerptOf: (site: Site) => readExcerpt(site, ranAt) });
}

export default defineCommand({
  usage: [
    'leaks [OPTIONS] SCRIPT [ARGS...]',
    'leaks [OPTIONS] -- COMMAND [ARGS...]',
    'leaks [OPTIONS] URL | PAGE.html',
    'leaks PATH [OPTIONS]',
  ],
  options: {
    duration: textOption('End the program after this long, such as 30s or 5m'),
    'output-dir': textOption("The folder for the run's capture and reports"),
    'fail-on': {
      choices: ['leak', 'suspect', 'inconclusive'] as const,
      default: 'leak' as const,
      requiresArg: true,
      describe: 'Exit 1 on this verdict, and on any that is worse',
    },
    ...PAGE_OPTIONS,
    ...outputOptions('text', 'json'),
  },
  startsProgram: (operand) => !isPage(operand) && isScript(operand),
  async run(options, operands) {
    const { duration, 'output-dir': outputDir, 'fail-on': failOn, format, output } = options;
    const page = pageRunOf(options, operands);
    const isProgram = page !== null || operands.isCommand || isScript(operands.words[0] ?? '');
    if (!isProgram && operands.words.length > 0 && (duration ?? outputDir) !== undefined) {
      throw new InputError(`--duration and --output-dir are for a script, and ${operands.words[0]} is not one`);
    }
    refuseToOverwrite(output, isProgram ? filesNamedBy(operands.words) : operands.words);
    const keepsStdout = format === 'json' && output === undefined;
    const how = { outputDir, duration, keepsStdout };
    const start = (): Promise<Watched> => (page ? watchPage(page, how) : watchProgram(operands, how));
    const { profiles, end, failures } = isProgram ? await start() : reopen(operands.words);
    const processes = profiles.map(({ leaks, recording }) => ({
      report: leaks ?? NO_EVIDENCE,
      end: recording?.end ?? null,
    }));
    const report = mergeReports(processes, end, failures);
    if (!isProgram) for (const warning of new Set(profiles.flatMap(({ warnings }) => warnings))) say(warning);
    writeOutput(format === 'json' ? renderLeaksJson(report) : renderText(report, profiles), output);
    const fails = WORST_FIRST.indexOf(report.verdict) <= WORST_FIRST.indexOf(failOn);
    if (fails && report.verdict !== 'inconclusive') return 1;
    // A CI job must not take a program that failed, or one that was not watched, for one that passed.
    if (endingOf(end) === 'crashed' || failures.length > 0) return 2;
    return fails ? 1 : 0;
  },
});
