import { renderExitSummary } from '../../../reporters/summary/exit-summary.js';
import { InputError, messageOf } from '../../core/input-error.js';
import type { CaptureRecord, PageInfo, RunEnd } from '../../core/records.js';
import { shortPath } from '../../core/source-lines.js';
import { formatBytes, MIB } from '../../core/units.js';
import { RunOutput } from '../output/run-output.js';
import { say, writeStderr } from '../say.js';
import type { RunSettings } from '../settings.js';
import { STDERR, terminalWidth } from '../terminal-width.js';
import type { PageFiles } from './page-files.js';
import { PageRecords } from './page-records.js';

/** Of a whole run. A steady page at 60 frames a second sends about 10 MiB an hour. */
const MAX_BYTES = 512 * MIB;
const MAX_CAPTURES = 500;
/** Of one capture, and of one warning. Both are printed. */
const MAX_WARNINGS = 20;
const MAX_TEXT_LENGTH = 400;

/** One page, frame or worker that has loaded TF.js. */
export interface Sender extends PageInfo {
  address: string;
  origin: string;
}

interface Capture {
  sender: Sender;
  records: PageRecords;
  /** Null until the first tensor, as for a process. Warnings wait for it. */
  output: RunOutput | null;
  warnings: Set<string>;
}

/** Writes a capture and its reports for each page, frame and worker of a run. */
export class PageCaptures {
  /** Why a capture was cut short, for each that was. */
  readonly failures: string[] = [];
  readonly #settings: RunSettings;
  readonly #files: PageFiles;
  readonly #open = new Map<Sender, Capture>();
  readonly #summaries: string[] = [];
  readonly #warnings = new Set<string>();
  #hasTfjs = false;
  #bytes = 0;
  #captures = 0;
  #workers = 0;

  constructor(settings: RunSettings, files: PageFiles) {
    this.#settings = settings;
    this.#files = files;
  }

  /** Before the first tensor, a warning can only say that a backend did not start. */
  get hasOnlyWarnings(): boolean {
    return this.#captures === 0 && this.#warnings.size > 0;
  }

  begin(sender: Sender): void {
    const records = new PageRecords((name) => this.#files.resolve(name, sender.origin));
    this.#hasTfjs = true;
    this.#open.set(sender, { sender, records, output: null, warnings: new Set() });
  }

  add(sender: Sender, text: string): void {
    const capture = this.#open.get(sender);
    if (!capture) return;
    try {
      this.#bytes += text.length;
      if (this.#bytes > MAX_BYTES) throw new InputError(`a run may send at most ${formatBytes(MAX_BYTES)}`);
      for (const record of capture.records.read(text)) this.#take(capture, record);
    } catch (error) {
      this.fail(sender, messageOf(error));
    }
  }

  /** Brings the files up to date. */
  catchUp(): void {
    for (const { sender, output } of this.#open.values()) {
      try {
        output?.catchUp();
      } catch (error) {
        this.fail(sender, messageOf(error));
      }
    }
  }

  /** Keeps what a sender has recorded so far, and takes no more from it. */
  fail(sender: Sender, cause: string): void {
    if (!this.#open.has(sender)) return;
    const name = shortPath(this.#files.nameOf(sender.address), process.cwd());
    const failure = `${cause.slice(0, MAX_TEXT_LENGTH)}, in ${name}`;
    this.#noteFailure(failure);
    this.#finish(sender, { type: 'warning', message: `Recording stopped early: ${failure}.` });
  }

  end(sender: Sender, end: RunEnd): void {
    this.#finish(sender, { type: 'end', ...end });
  }

  /** For the run's end, where the page's own output cannot bury it. A summary has its capture's warnings in it. */
  printOutcome(): void {
    for (const summary of this.#summaries) writeStderr(summary);
    if (!this.#settings.printsSummary) for (const warning of this.#warnings) say(warning);
  }

  /** For a run with no capture. */
  whyNothing(): string {
    const [failure] = this.failures;
    if (failure) return failure;
    if (!this.#hasTfjs) return 'the page never loaded TF.js';
    return ['the page loaded TF.js, and made no tensor with it.', ...this.#warnings].join(' ').slice(0, -1);
  }

  #take(capture: Capture, record: CaptureRecord): void {
    if (record.type === 'device' && !capture.output) {
      capture.output = this.#newOutput(capture.sender);
      for (const message of capture.warnings) capture.output.add({ type: 'warning', message });
    }
    if (record.type !== 'warning') {
      capture.output?.add(record);
    } else if (capture.warnings.size < MAX_WARNINGS) {
      const message = record.message.slice(0, MAX_TEXT_LENGTH);
      capture.warnings.add(message);
      this.#warnings.add(message);
      capture.output?.add({ type: 'warning', message });
    }
  }

  #newOutput({ address, browser, context }: Sender): RunOutput {
    if (this.#captures >= MAX_CAPTURES) throw new InputError(`a run may have at most ${MAX_CAPTURES} captures`);
    this.#captures++;
    const threadId = context === 'worker' ? ++this.#workers : 0;
    return new RunOutput(this.#settings, {
      command: [this.#files.nameOf(address)],
      threadId,
      page: { browser, context },
    });
  }

  #finish(sender: Sender, last: CaptureRecord): void {
    const capture = this.#open.get(sender);
    this.#open.delete(sender);
    if (!capture?.output) return;
    try {
      capture.output.add(last);
      const { profile, reportPath } = capture.output.finish();
      if (this.#settings.printsSummary)
        this.#summaries.push(renderExitSummary(profile, reportPath, terminalWidth(STDERR)));
    } catch (error) {
      this.#noteFailure(`cannot write to ${this.#settings.outputDir} (${messageOf(error)})`);
    }
  }

  #noteFailure(cause: string): void {
    if (this.failures.includes(cause)) return;
    this.failures.push(cause);
    say(`recording has stopped, and the page goes on: ${cause}`);
  }
}
