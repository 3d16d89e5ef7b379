// Accessors that tell of a field's use, where TF.js calls no method that could be patched. Any number of owners share
// one accessor, and it comes off when the last of them leaves.
import { restoreProperty } from './method-chain.js';

type Watcher = (instance: object) => void;

interface Trap {
  watchers: Set<Watcher>;
  remove(): void;
}

/** The trap is kept on its setter, where every copy of this package finds it. */
const TRAP = Symbol.for('tfjs-memlab.trap');

function join(target: object, field: string, watcher: Watcher, lay: (watchers: Set<Watcher>) => Trap): () => void {
  const setter = (): object => Object(Object.getOwnPropertyDescriptor(target, field)?.set);
  let trap: Trap | undefined = Reflect.get(setter(), TRAP);
  if (!trap) {
    trap = lay(new Set());
    Object.defineProperty(setter(), TRAP, { value: trap });
  }
  const { watchers, remove } = trap;
  watchers.add(watcher);
  return () => {
    if (watchers.delete(watcher) && watchers.size === 0) remove();
  };
}

function plainField(value: unknown): PropertyDescriptor {
  return { value, writable: true, enumerable: true, configurable: true };
}

/** `Object.prototype` as an object knows it. Under a test runner, TF.js may live in another realm than this code. */
export function rootPrototypeOf(object: object): object {
  return isRootPrototype(object) ? object : rootPrototypeOf(Object.getPrototypeOf(object));
}

export function isRootPrototype(object: object): boolean {
  return Object.getPrototypeOf(object) === null;
}

/**
 * Tells of each object that is given a field of this name, which finds a class by its instances, in a bundle too.
 * A setter on `root` sees the assignment, and makes the field just as the assignment would have.
 */
export function trapNewField(root: object, field: string, watcher: Watcher): () => void {
  return join(root, field, watcher, (watchers) => {
    const before = Object.getOwnPropertyDescriptor(root, field);
    Object.defineProperty(root, field, {
      configurable: true,
      set(this: object, value: unknown) {
        Reflect.defineProperty(this, field, plainField(value));
        for (const tell of [...watchers]) tell(this);
      },
    });
    return { watchers, remove: () => restoreProperty(root, field, before) };
  });
}

/** Tells of each read of one object's plain field. */
export function trapReads(target: object, field: string, watcher: Watcher): () => void {
  return join(target, field, watcher, (watchers) => {
    let value: unknown = Reflect.get(target, field);
    Object.defineProperty(target, field, {
      configurable: true,
      enumerable: true,
      get() {
        for (const tell of watchers) tell(target);
        return value;
      },
      set(next: unknown) {
        value = next;
      },
    });
    return { watchers, remove: () => restoreProperty(target, field, plainField(value)) };
  });
}
