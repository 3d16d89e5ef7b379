const SEPARATOR = /[/_.-]/g;
/** TF.js names a layer after its class, twice: `max_pooling2d_MaxPooling2D1`. That prefix says nothing of the model. */
const CLASS_TWICE = /^(.{1,40})\1\d+$/;

function isAutomatic(segment: string): boolean {
  return segment.includes('_') && CLASS_TWICE.test(segment.replaceAll('_', '').toLowerCase());
}

/** Shortest first, and the whole name last: `conv1` belongs with `conv1_bn`. */
function prefixesOf(name: string): string[] {
  const prefixes: string[] = [];
  let start = 0;
  for (const segment of name.split('/')) {
    const cuts = isAutomatic(segment) ? [] : [...segment.matchAll(SEPARATOR)].map(({ index }) => index);
    for (const cut of [...cuts, segment.length]) if (cut > 0) prefixes.push(name.slice(0, start + cut));
    start += segment.length + 1;
  }
  return prefixes;
}

/**
 * Whether the first words of a name stand for a part of the model, as `block_1` does. Within a path they are more often
 * chance, as `mlp/c` is in `mlp/c_fc` and `mlp/c_proj`, so there they need a number, or a real word and more layers.
 */
function namesAPart(prefix: string, layerCount: number): boolean {
  const words = prefix.split(/[/.]/).at(-1) ?? '';
  if (/\d$/.test(words)) return true;
  return words === prefix ? !/^[a-z]$/i.test(words) : words.length > 2 && layerCount > 2;
}

/** For each layer, the nested models and name prefixes that it shares with another, outermost first. */
export function groupsOfLayers(names: Iterable<string>): Map<string, string[]> {
  const prefixes = new Map([...names].map((name) => [name, prefixesOf(name)]));
  const members = new Map<string, number>();
  const models = new Set<string>();
  /** The prefixes that end where a step of some layer's path does. */
  const paths = new Set<string>();
  for (const [name, own] of prefixes) {
    for (const prefix of own) {
      members.set(prefix, (members.get(prefix) ?? 0) + 1);
      if (name[prefix.length] === '/') models.add(prefix);
      if (!/[_-]/.test(name.charAt(prefix.length))) paths.add(prefix);
    }
  }
  const groupsAmong = (own: string[]): string[] => {
    // Prefixes that cover the same layers are one group. It is named after a model if it is one, or else by the longest prefix.
    const bySize = new Map<number, string>();
    for (const prefix of own) {
      const size = members.get(prefix) ?? 0;
      if (size < 2 || !(paths.has(prefix) || namesAPart(prefix, size))) continue;
      if (models.has(prefix) || !models.has(bySize.get(size) ?? '')) bySize.set(size, prefix);
    }
    return [...bySize.values()];
  };
  return new Map([...prefixes].map(([name, own]) => [name, groupsAmong(own)]));
}
