/** The result of a profiled run. */
export interface RunResult {
  /** The path of memprofile.txt. */
  reportPath: string;
  steps: number;
  /** The bytes of the live tensors at their peak. */
  peakBytes: number;
}

/** What the API asks of a session. It may be that of another installed version, so methods are only ever added. */
export interface ActiveSession {
  markStep(): void;
  snapshot(label: string): void;
  nameTensor(tensor: object, name: string): void;
  /** Records nothing until the function that it returns is called. Only for sync work that leaves no tensor behind. */
  pause(): () => void;
  stop(): RunResult | null;
}

/** Global, because `tfjs-memlab run` and the program may each bring a copy of this package. */
const SLOT = Symbol.for('tfjs-memlab.session');

export function activeSession(): ActiveSession | null {
  return Reflect.get(globalThis, SLOT) ?? null;
}

export function setActiveSession(session: ActiveSession | null): void {
  Object.defineProperty(globalThis, SLOT, { value: session, configurable: true });
}
