// Several owners may patch one method: overlapping measurements, a profiled run, another copy of this package.
// They share one chain, which is built afresh whenever an owner joins or leaves, so that they can leave in any order.

export type Method = (this: never, ...args: never[]) => unknown;

/** Gives the method that stands in for `inner`. It runs again at each rebuilding, so it must keep no state of its own. */
export type Wrap = (inner: Method) => Method;

/** Where a wrapper goes among the others. Those that ask for no place lie between, the latest outermost. */
export type Place = 'inner' | 'outer';

const RANKS = { inner: -1, outer: 1 };

interface Chain {
  target: object;
  name: PropertyKey;
  original: Method;
  /** Absent where the method was inherited. */
  descriptor: PropertyDescriptor | undefined;
  /** Innermost first. */
  links: { wrap: Wrap; rank: number }[];
}

/** The chain is kept on its outermost function, where every copy of this package finds it, in any realm. */
const CHAIN = Symbol.for('tfjs-memlab.chain');

function chainOf(target: object, name: PropertyKey): Chain | undefined {
  const chain: Chain | undefined = Reflect.get(target, name)?.[CHAIN];
  return chain?.target === target && chain.name === name ? chain : undefined;
}

/** Puts a property back as `descriptor` has it, or takes it away. */
export function restoreProperty(target: object, name: PropertyKey, descriptor: PropertyDescriptor | undefined): void {
  if (descriptor) {
    Reflect.defineProperty(target, name, descriptor);
    return;
  }
  Reflect.deleteProperty(target, name);
  // A deletion leaves an object as a slow dictionary. V8 undoes that for one that is enumerated as a prototype.
  for (const _key in Object.create(target)) break;
}

function install(chain: Chain): void {
  const { target, name, original, descriptor, links } = chain;
  if (links.length === 0) {
    restoreProperty(target, name, descriptor);
    return;
  }
  const value = links.reduce((inner, { wrap }) => wrap(inner), original);
  Object.defineProperty(value, CHAIN, { value: chain });
  const enumerable = descriptor?.enumerable;
  Object.defineProperty(target, name, { value, writable: true, configurable: true, enumerable });
}

/** Wraps a method, and returns the function that takes this one wrapper off. */
export function joinChain(target: object, name: PropertyKey, wrap: Wrap, place?: Place): () => void {
  const chain: Chain = chainOf(target, name) ?? {
    target,
    name,
    original: Reflect.get(target, name),
    descriptor: Object.getOwnPropertyDescriptor(target, name),
    links: [],
  };
  const link = { wrap, rank: place ? RANKS[place] : 0 };
  chain.links = [...chain.links, link].sort((a, b) => a.rank - b.rank);
  install(chain);
  return () => {
    chain.links = chain.links.filter((other) => other !== link);
    // Where the program has put a wrapper of its own on top, that stays, and ours under it only passes calls on.
    if (chainOf(target, name) === chain) install(chain);
  };
}
