import { readFileSync } from 'node:fs';
import { createRequire, findSourceMap } from 'node:module';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type * as TraceMapping from '@jridgewell/trace-mapping';

export interface Position {
  file: string;
  line: number;
  /** It counts from 1. */
  column: number;
}

type Mapper = (line: number, column: number) => { source: string | null; line: number | null };

export function toPath(file: string): string {
  return file.startsWith('file:') ? fileURLToPath(file) : file;
}

/** The map that a file names in its last comment, and the address that the map's sources are relative to. */
function mapOnDisk(file: string): { map: string; url: string } | null {
  const source = readFileSync(file, 'utf8');
  const marker = '//# sourceMappingURL=';
  const at = source.lastIndexOf(marker);
  const reference = at === -1 ? undefined : /^\S+(?=\s*$)/.exec(source.slice(at + marker.length))?.[0];
  if (!reference) return null;
  const fileUrl = pathToFileURL(file);
  if (reference.startsWith('data:')) {
    return { map: Buffer.from(reference.slice(reference.indexOf(',') + 1), 'base64').toString(), url: fileUrl.href };
  }
  const url = new URL(reference, fileUrl);
  return { map: readFileSync(url, 'utf8'), url: url.href };
}

function mapperOf(script: string): Mapper | null {
  try {
    // A loader such as tsx compiles in memory, and hands its maps to Node.
    const held = findSourceMap(script)?.payload;
    const found = held
      ? { map: JSON.stringify(held), url: pathToFileURL(toPath(script)).href }
      : mapOnDisk(toPath(script));
    if (!found) return null;
    const tracing = createRequire(import.meta.url)('@jridgewell/trace-mapping') as typeof TraceMapping;
    const map = new tracing.AnyMap(found.map, found.url);
    return (line, column) => tracing.originalPositionFor(map, { line, column: column - 1 });
  } catch {
    // With a missing or broken map, the line in the file that ran is still true.
    return null;
  }
}

/** Leads from a position in the code that ran to the line that the user wrote. */
export class SourceMaps {
  readonly #mappers = new Map<string, Mapper | null>();

  /** Null where the script has no map, or the map has nothing for the position. */
  original({ file, line, column }: Position): { file: string; line: number } | null {
    if (!this.#mappers.has(file)) this.#mappers.set(file, mapperOf(file));
    const found = this.#mappers.get(file)?.(line, column);
    if (!found?.source || found.line === null) return null;
    const source = toPath(found.source);
    return { file: path.isAbsolute(source) ? path.normalize(source) : source, line: found.line };
  }
}
