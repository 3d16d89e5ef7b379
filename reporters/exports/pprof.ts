import {
  Label,
  Line,
  Location,
  Mapping,
  Function as PprofFunction,
  Profile as PprofProfile,
  Sample,
  StringTable,
  ValueType,
} from 'pprof-format';
import { printable } from '../../src/core/printable.js';
import { cwdOf, type Profile } from '../../src/core/profile.js';
import { formatShape, type Snapshot, type TensorRow } from '../../src/core/snapshot.js';
import { type Frame, shortPath } from '../../src/core/source-lines.js';
import { layerOf } from '../../src/core/views/by-layer.js';
import { momentOf } from '../views/shared.js';

type Place = Omit<Frame, 'owner'>;

/** Numbers the functions and their lines, from 1. */
class Places {
  readonly functions = new Map<string, PprofFunction>();
  readonly locations = new Map<string, Location>();
  readonly #text: (text: string) => number;
  readonly #cwd: string | undefined;

  constructor(text: (text: string) => number, cwd: string | undefined) {
    this.#text = text;
    this.#cwd = cwd;
  }

  idOf({ file, line, functionName }: Place): number {
    // pprof merges functions by name, and would make one of all that have none.
    const name = functionName.replace(/^(Object\.)?<anonymous>$/, '') || `${shortPath(file, this.#cwd)}:${line}`;
    const key = `${name}\0${file}`;
    const known =
      this.functions.get(key) ??
      new PprofFunction({ id: this.functions.size + 1, name: this.#text(name), filename: this.#text(file) });
    this.functions.set(key, known);
    const location =
      this.locations.get(`${line}:${key}`) ??
      new Location({ id: this.locations.size + 1, mappingId: 1, line: [new Line({ functionId: known.id, line })] });
    this.locations.set(`${line}:${key}`, location);
    return Number(location.id);
  }
}

/** A text report has a row's line, and no more of its stack. */
function stacksOf({
  stacks,
  site,
  count,
  bytes,
}: TensorRow): { stack: readonly Place[]; count: number; bytes: number }[] {
  return stacks ?? [{ stack: site ? [{ ...site, functionName: '' }] : [], count, bytes }];
}

function labelsOf(row: TensorRow, device: string): [key: string, value: string | null][] {
  return [
    ['category', row.category],
    ['role', row.role],
    ['layer', layerOf(row)],
    ['shape', formatShape(row.shape)],
    ['device', device],
    ['inferred', row.inferred ? 'category' : row.site?.inferred ? 'line' : null],
  ];
}

/** A snapshot as pprof's protocol buffer, not yet compressed. The innermost frame of each stack is the tensor's name. */
export function renderPprof(profile: Profile, snapshot: Snapshot): Uint8Array {
  const stringTable = new StringTable();
  const text = (value: string): number => stringTable.dedup(printable(value));
  const places = new Places(text, cwdOf(profile));
  const sample = snapshot.devices.flatMap(({ device, tensors }) =>
    tensors.flatMap((row) => {
      const label = labelsOf(row, device).flatMap(([key, value]) =>
        value ? new Label({ key: text(key), str: text(value) }) : [],
      );
      const tensor = { functionName: `tensor ${row.name}`, file: '', line: 0 };
      return stacksOf(row).map(({ stack, count, bytes }) => {
        const locationId = [tensor, ...stack].map((place) => places.idOf(place));
        return new Sample({ locationId, value: [count, Math.round(bytes)], label });
      });
    }),
  );
  const notes = [
    `Tensors at ${momentOf(snapshot)}`,
    ...(profile.recording ? [] : ['From a text report: whole call stacks need the capture']),
  ];
  return new PprofProfile({
    sampleType: [
      new ValueType({ type: text('inuse_objects'), unit: text('count') }),
      new ValueType({ type: text('inuse_space'), unit: text('bytes') }),
    ],
    defaultSampleType: text('inuse_space'),
    sample,
    // These tell pprof that there is no binary to look symbols up in.
    mapping: [new Mapping({ id: 1, hasFunctions: true, hasFilenames: true, hasLineNumbers: true })],
    location: [...places.locations.values()],
    function: [...places.functions.values()],
    comment: notes.map(text),
    stringTable,
  }).encode();
}
