import { type Frame, type Site, type Stack, userFrameOf } from '../source-lines.js';

/** The frames that ran inside the user's innermost line. A framework that only calls the user's code is not among them. */
export function innerFrames(stack: Stack): Stack {
  const at = stack.findIndex(({ owner }) => owner === 'user');
  return at === -1 ? stack : stack.slice(0, at);
}

function placeOf(frame: Frame | undefined): Site | null {
  return frame ? { file: frame.file, line: frame.line } : null;
}

export function siteOf(stack: Stack): Site | null {
  return placeOf(userFrameOf(stack));
}

export function originOf(stack: Stack): Site | null {
  return placeOf(innerFrames(stack).find(({ owner }) => owner === 'dependency'));
}

/** Whether the user's line ran a function of TF.js with such a name. */
export function passesThrough(stack: Stack, name: RegExp): boolean {
  return innerFrames(stack).some(({ owner, functionName }) => owner === 'tfjs' && name.test(functionName));
}

export function makesWeights(stack: Stack): boolean {
  return passesThrough(stack, /addWeight|decodeWeight/);
}

const DATA_PACKAGE = /[\\/+]tfjs-data[\\/@]/;
const ASYNC_CALL = /(?:^|\.)(?:\w+Async_?|fit|\w+Dataset|trainOnBatch|load\w+Model)$/;
/** The functions of TF.js that users call, and that run ops of other names. A bundler may add `$1` to a name. */
const COMPOSITE_CALL =
  /(?:^|\.)(predict\w*|execute|evaluate|apply|fit|\w+Async|\w+Dataset|trainOnBatch|minimize|\w+Grads|computeGradients|load\w+Model|getWeights|flatten|as(?:Scalar|\dD)|to(?:Float|Int|Bool))_?(?:\$\d+)?$/;

/** The function of TF.js that the program called, where that is more than one op. */
export function calledOf(stack: Stack): string | null {
  const callerAt = stack.findIndex(({ owner }) => owner !== 'tfjs');
  return COMPOSITE_CALL.exec(stack[callerAt - 1]?.functionName ?? '')?.[1] ?? null;
}

export function returnsPromise(stack: Stack): boolean {
  return passesThrough(stack, ASYNC_CALL);
}

export function runsGraphAsync(stack: Stack): boolean {
  return passesThrough(stack, /processStack$/);
}

export function runsInDataset(stack: Stack): boolean {
  return stack.some(({ file }) => DATA_PACKAGE.test(file));
}

/** Whether an op works on a dataset's elements for TF.js. */
export function feedsDataset(stack: Stack): boolean {
  return (
    runsInDataset(stack) || stack.some(({ owner, functionName }) => owner === 'tfjs' && /Dataset$/.test(functionName))
  );
}

function userLines(stack: Stack): string[] {
  return stack.filter(({ owner }) => owner === 'user').map(({ file, line }) => `${line}:${file}`);
}

/** A loop's first pass and its later ones are the same call, though an `await` changes the outer frames. */
export function isSameCall(a: Stack, b: Stack): boolean {
  if (userFrameOf(a) !== userFrameOf(b)) return false;
  const [innerA, innerB] = [innerFrames(a), innerFrames(b)];
  if (innerA.length !== innerB.length || innerA.some((frame, at) => frame !== innerB[at])) return false;
  const linesB = userLines(b);
  return userLines(a).every((line, at) => line === (linesB[at] ?? line));
}
