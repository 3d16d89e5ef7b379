/** The calls so far in one scope. Each is shifted in, so that `recent` forgets after 32 calls and `latest` after 4. */
interface Level {
  scope: number;
  recent: number;
  latest: number;
}

function mix(a: number, b: number): number {
  const mixed = Math.imul(a ^ (a >>> 15), 0x2c1b3c6d) + b;
  return Math.imul(mixed ^ (mixed >>> 12), 0x297a2d39);
}

export function hashText(text: string): number {
  let hash = text.length;
  for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  return hash;
}

/** The length of its source tells most functions apart, and V8 gives the source without copying it. */
export function hashFunction(body: object): number {
  return Function.prototype.toString.call(body).length;
}

/**
 * Tells calls apart with no stack, by the scopes around them and the calls before them.
 * Only a window of earlier calls counts, so a loop of any length soon repeats its signatures.
 */
export class Signatures {
  /** Of the latest call. The rough one looks back less far, and repeats even where the program branches at random. */
  exact = 0;
  rough = 0;
  /** A hash of the line that last began some training. Two calls of `fit` differ in nothing else. */
  trainer = 0;
  readonly #levels: Level[] = [];
  #level: Level = { scope: 0, recent: 0, latest: 0 };

  call(hash: number): void {
    const level = this.#level;
    const scope = level.scope + this.trainer;
    level.recent = (level.recent << 1) ^ hash;
    level.latest = (level.latest << 8) ^ hash;
    // Shifted to stay a small integer, which V8 does not box.
    this.exact = mix(scope, level.recent) >> 1;
    this.rough = mix(scope, level.latest) >> 1;
  }

  enter(hash: number): void {
    this.call(hash);
    this.#levels.push(this.#level);
    this.#level = { scope: this.rough, recent: 0, latest: 0 };
  }

  /** Returns a function that puts back the calls so far, where the same number of scopes are open. */
  save(): () => void {
    const saved = [...this.#levels, this.#level].map((level) => ({ ...level }));
    return () => {
      if (saved.length !== this.#levels.length + 1) return;
      for (const [at, level] of [...this.#levels, this.#level].entries()) Object.assign(level, saved[at]);
    };
  }

  leave(): void {
    this.#level = this.#levels.pop() ?? this.#level;
  }
}
