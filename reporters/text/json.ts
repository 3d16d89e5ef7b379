import stringify from 'fast-json-stable-stringify';
import { FORMAT_VERSION } from '../../src/core/records.js';

/** With its keys in order, so that equal results are equal text. */
export function renderJson(fields: object): string {
  return `${stringify({ formatVersion: FORMAT_VERSION, ...fields })}\n`;
}
