import type { LeakReport } from '../leaks/report.js';
import type { LiveSet } from '../live-set.js';
import { type Analysis, type MeasuredProfile, snapshotLabelled } from '../profile.js';
import type { Reading } from '../reading.js';
import type { CaptureRecord, DeathRecord, FailureRecord } from '../records.js';
import { causeOf } from './cause.js';
import { roomAtDeath } from './deaths.js';
import { leakedOf } from './leaked.js';
import type { OutOfMemory, PostMortem, Room } from './post-mortem.js';
import { roomAt } from './room.js';
import { type Risen, StepHistory } from './step-history.js';

/** A failure, and how the run stood when it came. */
interface Failure {
  record: FailureRecord;
  reading: Reading;
  step: number | null;
  risen: Risen;
  largestWorkBytes: number;
  hasStranded: boolean;
}

/** Steps vary a little, so a smaller rise than this is not growth. */
const STEP_GROWTH = 1.1;

function diagnose(
  room: Room,
  request: Pick<OutOfMemory, 'requestedBytes' | 'site'>,
  facts: Omit<PostMortem, keyof Room>,
): OutOfMemory {
  const { inUseBytes, limitBytes, largestFreeBytes, ...rest } = room;
  const cause = causeOf({ ...room, ...request, ...facts });
  return { cause, ...request, inUseBytes, limitBytes, largestFreeBytes, details: { ...rest, ...facts } };
}

/** Explains the last allocation that failed, or the death that ended the run. */
export class OomAnalysis implements Analysis {
  readonly #history = new StepHistory();
  #snapshot: Pick<Failure, 'reading' | 'step'> = { reading: {}, step: null };
  #failure: Failure | null = null;
  /** An upload that was about to crash the process. Any sign of life after it shows that it did not. */
  #upload: Failure | null = null;
  #death: DeathRecord | null = null;
  #failures = 0;
  #hasStranded = false;

  observe(record: CaptureRecord, live: LiveSet): void {
    if (record.type === 'point') {
      this.#upload = null;
      if (record.kind !== 'sample') this.#history.addStep(record, live);
    } else if (record.type === 'snapshot') {
      if (record.label === 'oom') this.#snapshot = { reading: record.reading, step: record.step };
      if (record.label === 'oom' || record.label === 'exit') this.#upload = null;
    } else if (record.type === 'oom') {
      this.#addFailure(record);
    } else if (record.type === 'oom-again') {
      this.#failures++;
    } else if (record.type === 'death') {
      this.#death = record;
    }
  }

  result(profile: MeasuredProfile, leaks: LeakReport): OutOfMemory | null {
    const { latest, end } = profile.recording;
    const room = this.#death && roomAtDeath(this.#death, latest, end);
    if (room) return this.#explainDeath(room, profile, leaks);
    const failure = this.#upload ?? this.#failure;
    return failure && this.#explainFailure(failure, profile, leaks);
  }

  #addFailure(record: FailureRecord): void {
    const { risen, largestWorkBytes } = this.#history;
    const failure = { record, ...this.#snapshot, risen, largestWorkBytes, hasStranded: this.#hasStranded };
    if (record.source === 'upload') {
      this.#upload = failure;
      return;
    }
    this.#failure = failure;
    this.#failures++;
    this.#hasStranded ||= record.phase === 'backward';
  }

  #explainFailure(found: Failure, profile: MeasuredProfile, leaks: LeakReport): OutOfMemory {
    const { record, reading, step, risen, largestWorkBytes, hasStranded } = found;
    const { type: _type, site, requestedBytes, ...failure } = record;
    const devices = snapshotLabelled(profile, 'oom')?.devices ?? [];
    const device = devices.find(({ device }) => device === failure.device) ?? devices[0];
    const { activation = 0, gradient = 0 } = device?.categories ?? {};
    const nowBytes = activation + gradient + (requestedBytes ?? 0);
    const hasGrown = largestWorkBytes > 0 && !hasStranded && nowBytes > STEP_GROWTH * largestWorkBytes;
    const room = roomAt(record, reading, device?.tensorBytes ?? 0);
    // What leaks on the host takes nothing from a pool.
    const isPool = room.limitKind === 'pool';
    // Variables that pile up before any step are a model that is being built.
    const findings = leaks.findings.filter(
      ({ isOnHost, cause }) => !(isPool && isOnHost) && (cause !== 'variable' || profile.steps > 0),
    );
    const risenBytes = risen.bytes - (isPool ? risen.offDeviceBytes : 0);
    return diagnose(
      room,
      { requestedBytes, site },
      {
        failure,
        step,
        failures: this.#failures + Number(found === this.#upload),
        hasStranded,
        leaked: leakedOf(findings, device ? [device] : [], risenBytes),
        stepGrowth: hasGrown ? { beforeBytes: largestWorkBytes, nowBytes } : null,
      },
    );
  }

  #explainDeath(room: Room, profile: MeasuredProfile, leaks: LeakReport): OutOfMemory {
    // What leaks on a card takes none of the host's memory.
    const isCard = (device: string | null): boolean => device?.startsWith('gpu') ?? false;
    const findings = leaks.findings.filter(({ device, isOnHost }) => isOnHost || !isCard(device));
    const devices = (snapshotLabelled(profile, 'peak')?.devices ?? []).map((snapshot) =>
      isCard(snapshot.device) ? { ...snapshot, allocatedBytes: null } : snapshot,
    );
    const { bytes, offDeviceBytes } = this.#history.risen;
    const risenBytes = devices.some(({ device }) => isCard(device)) ? offDeviceBytes : bytes;
    return diagnose(
      room,
      { requestedBytes: null, site: null },
      {
        failure: null,
        step: null,
        failures: this.#failures,
        hasStranded: false,
        leaked: leakedOf(findings, devices, risenBytes),
        stepGrowth: null,
      },
    );
  }
}
