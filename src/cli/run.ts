import { formatBytes, MIB, parseSize } from '../core/units.js';
import { checkProgram, statusOf } from '../node/launch/launch.js';
import { runProgram } from '../node/launch/run-program.js';
import { newRun } from '../node/output/run-folder.js';
import { scriptOutputDir, takeProfileFlags } from '../node/profile-flags.js';
import { say } from '../node/say.js';
import { memoryLimitEnvironment } from '../probes/memory-limit.js';
import { defineCommand, textOption } from './command.js';

function rehearsalNotice(limitBytes: number): string {
  const pool = formatBytes(limitBytes - (limitBytes % MIB));
  return `rehearsing a pool of ${pool} with TensorFlow's BFC allocator. Any GPU is hidden, and the program runs on the CPU.`;
}

export default defineCommand({
  usage: ['run [OPTIONS] SCRIPT [ARGS...]', 'run [OPTIONS] -- COMMAND [ARGS...]'],
  options: {
    'output-dir': textOption('The folder for the reports'),
    'memory-limit': textOption("Rehearse a card's memory, such as 8GiB, on the CPU with TensorFlow's GPU allocator"),
  },
  startsProgram: () => true,
  async run(options, program) {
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
    const { end } = await runProgram(program, settings, { env });
    // A shell stops its own loop only if the command died of the signal.
    if (end.signal === 'SIGINT') process.kill(process.pid, 'SIGINT');
    return statusOf(end);
  },
});
