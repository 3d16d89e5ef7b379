// What the processes of one run share. It is loaded by programs that are not being profiled, so it imports nothing.

export interface RunSettings {
  runId: string;
  /** An absolute path. */
  outputDir: string;
  /** Holds the run's files while `outputDir` is missing. Absent for a default folder, which the program never touches. */
  waitingDir?: string;
  /** The script was told to write to `outputDir` too, so it may make, refuse or empty it. */
  isScriptsFolder?: boolean;
  /** Where each process tells the launcher what stopped its recording. */
  notesDir?: string;
  /** Each process prints its summary at exit. Off where the command that launched it reports in its own way. */
  printsSummary: boolean;
  /** Spend more time to find leaks. */
  thorough: boolean;
  /** Run with the memory saver, which may spend this share of extra work. */
  recompute?: number;
  /** The run is a dry run, started by `plan`. */
  planned: boolean;
}

export const SETTINGS_VARIABLE = 'TFJS_MEMLAB_RUN';

/** The settings of the run that started this process or worker, if one did. */
export function inheritedSettings(): RunSettings | null {
  try {
    const settings = JSON.parse(process.env[SETTINGS_VARIABLE] ?? 'null') as RunSettings | null;
    return typeof settings?.outputDir === 'string' ? settings : null;
  } catch {
    return null;
  }
}
