// Turns a page's console calls and errors into text.
import { format } from 'node:util';
import { printable } from '../../core/printable.js';

interface Preview {
  subtype?: string;
  overflow: boolean;
  properties: { name: string; type: string; value?: string }[];
}

/** A value of the page's, as the DevTools protocol describes it. */
export interface RemoteObject {
  type: string;
  subtype?: string;
  value?: unknown;
  description?: string;
  preview?: Preview;
}

export interface ExceptionDetails {
  text: string;
  exception?: RemoteObject;
}

/** The browser previews only the first few fields of an object, one level deep. */
function previewText({ subtype, overflow, properties }: Preview): string {
  const isList = subtype === 'array' || subtype === 'typedarray';
  const shown = isList ? properties.filter(({ name }) => /^\d+$/.test(name)) : properties;
  const items = shown.map(({ name, type, value }) => {
    const text = type === 'string' ? `'${value}'` : value || type;
    return isList ? text : `${name}: ${text}`;
  });
  const inner = [...items, ...(overflow ? ['...'] : [])].join(', ');
  return isList ? `[ ${inner} ]` : `{ ${inner} }`;
}

function plainValue(object: RemoteObject): unknown {
  if ('value' in object) return object.value;
  const { subtype, preview, description } = object;
  const hasFields = subtype === undefined || subtype === 'array' || subtype === 'typedarray';
  return preview && hasFields ? previewText(preview) : description;
}

/** A page's text keeps its lines and tabs, and cannot send the terminal a command. */
function asLines(text: string): string {
  return `${text.replace(/\r\n/g, '\n').replace(/[^\n\t]+/g, printable)}\n`;
}

export function consoleText(args: RemoteObject[]): string {
  return asLines(format(...args.map(plainValue)));
}

export function exceptionText({ text, exception }: ExceptionDetails): string {
  return asLines(exception ? `${text} ${plainValue(exception)}` : text);
}
