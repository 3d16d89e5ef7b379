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
