import { printable } from '../../src/core/printable.js';

const WIDTH = 100;

/** Breaks text at spaces, with `lead` before its first line and as many spaces before the others. */
export function wrapped(lead: string, text: string): string {
  const lines: string[] = [];
  for (const word of printable(text).split(' ')) {
    const line = lines.at(-1);
    if (line !== undefined && lead.length + line.length + word.length < WIDTH) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word);
  }
  return `${lead}${lines.join(`\n${' '.repeat(lead.length)}`)}\n`;
}
