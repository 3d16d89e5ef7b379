// What `tfjs-memlab doctor` finds. docs/doctor.md describes the JSON.

export interface Check {
  name: string;
  /** `absent`: the machine lacks something that the rest can do without. `broken`: something that is here will not work. */
  status: 'ok' | 'absent' | 'broken';
  found: string;
  fix: string | null;
}

export function passed(name: string, found: string): Check {
  return { name, status: 'ok', found, fix: null };
}

export function absent(name: string, found: string, fix: string | null = null): Check {
  return { name, status: 'absent', found, fix };
}

export function broken(name: string, found: string, fix: string): Check {
  return { name, status: 'broken', found, fix };
}
