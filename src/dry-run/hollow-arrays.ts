// `zeros`, `ones` and the random ops fill a typed array before any kernel runs. In a dry run they get an empty one:
// their loops then end at once, and the engine never checks the length.
import type { Patches } from '../tfjs/patches.js';
import type { Operand } from '../tfjs/shapes/operand.js';
import type { Engine } from '../tfjs/types.js';

const ARRAY_CLASSES = ['Float32Array', 'Int32Array', 'Uint8Array'] as const;
/** A shorter array is filled in less time than it takes to see who wants it. */
const MIN_HOLLOW_LENGTH = 2048;
const FILLING_OPS = /^(?:randomNormal|randomUniform|randomGamma|truncatedNormal|eye)__op$/;
const hollow = new WeakSet<object>();
let areHollowing = false;

export function hollowArray(): Float32Array {
  const array = new Float32Array(0);
  hollow.add(array);
  return array;
}

/** The values that a tensor was made from, or null for a hollow array. */
export function valuesOf(array: object): Operand['values'] {
  return hollow.has(array) ? null : (array as Operand['values']);
}

/** `zeros` and `ones` open no scope, so they are known by the name of TF.js's function that makes their array. */
function isCalledForZeros(callee: (...args: never[]) => unknown): boolean {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: string } = {};
  Error.prepareStackTrace = (_error, [caller]) => caller?.getFunctionName() ?? '';
  Error.stackTraceLimit = 1;
  Error.captureStackTrace(holder, callee);
  const caller = String(holder.stack);
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return caller.startsWith('makeZerosTypedArray');
}

export function hollowOutArrays(engine: Engine, patches: Patches): void {
  if (areHollowing) return;
  areHollowing = true;
  patches.onUndo(() => {
    areHollowing = false;
  });
  function construct(real: Float32ArrayConstructor, args: unknown[], subclass: typeof real): object {
    const [length] = args;
    const isLong = typeof length === 'number' && length >= MIN_HOLLOW_LENGTH;
    if (isLong && (FILLING_OPS.test(engine.state.scopeStack.at(-1)?.name ?? '') || isCalledForZeros(construct))) {
      const array = new real(0);
      hollow.add(array);
      return array;
    }
    return Reflect.construct(real, args, subclass.prototype === real.prototype ? real : subclass);
  }
  for (const name of ARRAY_CLASSES) {
    const classes = globalThis as unknown as Record<typeof name, Float32ArrayConstructor>;
    const real = classes[name];
    patches.swap(classes, name, new Proxy(real, { construct } as ProxyHandler<typeof real>));
    // Programs compare an array's constructor with the global.
    patches.swap(real.prototype as { constructor: unknown }, 'constructor', classes[name]);
  }
}
