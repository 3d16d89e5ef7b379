import { checkProgram, statusOf } from '../node/launch.js';
import { scriptOutputDir, takeProfileFlags } from '../node/profile-flags.js';
import { newRun, sayNothingRecorded } from '../node/run-folder.js';
import { runProgram } from '../node/run-program.js';
import { defineCommand } from './command.js';

export default defineCommand({
  usage: ['run [OPTIONS] SCRIPT [ARGS...]', 'run [OPTIONS] -- COMMAND [ARGS...]'],
  options: {
    'output-dir': { type: 'string', requiresArg: true, describe: 'The folder for the reports' },
  },
  startsProgram: () => true,
  async run(options, program) {
    checkProgram(program);
    const { words } = program;
    const outputDir = options['output-dir'] ?? takeProfileFlags(words).profileDir ?? scriptOutputDir(words);
    const settings = newRun(outputDir, words[0]);
    const { end, folders } = await runProgram(program, settings);
    if (folders.length === 0) sayNothingRecorded(settings);
    // A shell stops its own loop only if the command died of the signal.
    if (end.signal === 'SIGINT') process.kill(process.pid, 'SIGINT');
    return statusOf(end);
  },
});
