// What the driver and the script that it puts into a page agree on.

/** The function by which a page sends to the driver. The script takes it off the global object. */
export const BINDING = '__tfjsMemlabSend';
/** The name under which the browser exposes its garbage collector. */
export const COLLECTOR = '__tfjsMemlabCollect';
/** The script's name in call stacks. */
export const INJECTED_URL = 'tfjs-memlab://injected.js';
/** The script's settings, which the driver declares around it. */
export interface InjectedSettings {
  thorough: boolean;
  /** The memory saver's share of extra work, where it is on. */
  recompute?: number;
}
/** Where the script keeps its session, for the driver and for a copy of `tfjs-memlab/browser` in the page. */
export const DRIVEN_SLOT = Symbol.for('tfjs-memlab.driven');
export type DriverCall = 'checkpoint' | 'stop';

/** A message is one of these, a space, and its text. */
export type MessageKind =
  /** The HTTP status of a tab's document. */
  | 'status'
  /** TF.js has loaded. The text is the address of the page, frame or worker. */
  | 'engine'
  /** Lines of the capture. */
  | 'records'
  /** The tracker has stopped for the reason in the text. */
  | 'fault'
  /** A worker is about to be ended. The sender then waits at a `debugger` statement. */
  | 'checkpoint-workers'
  /** The page called `window.close()`. */
  | 'close';

export type Send = (kind: MessageKind, text?: string) => void;
