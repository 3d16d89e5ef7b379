// Looks positions up in a source map. trace-mapping does this on Node, and would be a twentieth of a page's bundle.
import { decode } from '@jridgewell/sourcemap-codec';

type RawMap =
  | { mappings: string; sources: string[]; sourceRoot?: string; names?: string[] }
  | { sections: { offset: { line: number; column: number }; map: RawMap }[] };

export interface Original {
  /** A URL, or a path from the server's root. It begins with `../` for a source that lies above that. */
  source: string;
  line: number;
  name: string | undefined;
}

/** Both arguments count from 0. */
export type Mapper = (line: number, column: number) => Original | null;

const IS_URL = /^[a-z][\w+.-]*:/i;

function resolve(source: string, mapFile: string): string {
  if (IS_URL.test(source)) return source;
  if (IS_URL.test(mapFile)) return new URL(source, mapFile).href;
  const parts = source.startsWith('/') ? [] : mapFile.split('/').slice(0, -1);
  for (const part of source.split('/')) {
    if (part === '..' && (parts.at(-1) ?? '..') !== '..') parts.pop();
    else if (part !== '.' && part !== '') parts.push(part);
  }
  return parts.join('/');
}

/** `mapFile` is where the map lies, in the form of a `source`. */
export function mapperOf(map: RawMap, mapFile: string): Mapper {
  if ('sections' in map) {
    const sections = map.sections.map(({ offset, map }) => ({ ...offset, find: mapperOf(map, mapFile) }));
    return (line, column) => {
      const section = sections.findLast(
        (start) => start.line < line || (start.line === line && start.column <= column),
      );
      return section?.find(line - section.line, line === section.line ? column - section.column : column) ?? null;
    };
  }
  const lines = decode(map.mappings);
  const root = map.sourceRoot ? map.sourceRoot.replace(/\/?$/, '/') : '';
  const sources = map.sources.map((source) => resolve(root + source, mapFile));
  return (line, column) => {
    // A plain search will do, since each position is looked up only once.
    const [, source, sourceLine = 0, , name] = lines[line]?.findLast((segment) => segment[0] <= column) ?? [];
    const file = sources[source ?? -1];
    return file === undefined ? null : { source: file, line: sourceLine + 1, name: map.names?.[name ?? -1] };
  };
}
