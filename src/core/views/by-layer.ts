import type { Category } from '../categories.js';
import { FOLDED_NAME } from '../memprofile-text.js';
import { type Profile, snapshotLabelled } from '../profile.js';
import type { AnatomyOp } from '../records.js';
import { bytesOf, type Snapshot, type TensorRow, tensorsOf } from '../snapshot.js';
import { shareOf } from '../units.js';
import { groupsOfLayers } from './layer-groups.js';

const LAYER_PARTS = [
  'parameterBytes',
  'gradientBytes',
  'slotBytes',
  'savedBytes',
  'temporaryBytes',
  'otherBytes',
] as const;
export type LayerPart = (typeof LAYER_PARTS)[number];

/** The parts add up to `bytes`. */
export interface LayerFigures extends Record<LayerPart, number> {
  bytes: number;
  /** Of the snapshot's tensors, from 0 to 1. */
  share: number;
  /** All tensors, when it had run in the largest step's forward pass. Null if it ran no op there. */
  afterBytes: number | null;
  /** Its saved activations at the end of that pass. Null without a `forward` snapshot. */
  savedInForwardBytes: number | null;
}

export interface LayerView {
  /** With `outsideLayers` and `foldedRows`, they add up to `total`. */
  layers: (LayerFigures & { name: string; groups: string[] })[];
  /** Nested models and name prefixes. Each is followed by those inside it. */
  groups: (LayerFigures & { name: string; depth: number; layerCount: number })[];
  outsideLayers: LayerFigures;
  /** The smallest rows of a large memprofile.txt, which name no layer. */
  foldedRows: LayerFigures;
  total: LayerFigures;
  /** The snapshot has fewer of the weights' gradients than the `backward` snapshot has. */
  lacksGradients: boolean;
  /** The step that gave the forward order and `afterBytes`. Null where none did, and the layers are largest first. */
  forwardStep: number | null;
}

/** pytorch_memlab has no layers, but it names a weight after its module: `fc.bias`, `fc.bias.grad`, `Adam.fc.bias.step`. */
const MODULE_IN_NAME: Partial<Record<Category, RegExp>> = {
  parameter: /^(.+)\.[^.]+$/,
  gradient: /^(.+)\.[^.]+\.grad$/,
  optimizer: /^[^.]+\.(.+)\.[^.]+\.[^.]+$/,
};

export const LAYER_ORDERS = ['forward', 'size'] as const;
export type LayerOrder = (typeof LAYER_ORDERS)[number];

export function layerOf({ layer, inferred, category, name }: Omit<TensorRow, 'count' | 'bytes'>): string | null {
  return inferred ? (MODULE_IN_NAME[category]?.exec(name)?.[1] ?? null) : layer;
}

function partOf({ category, role }: TensorRow): LayerPart {
  if (category === 'parameter') return 'parameterBytes';
  if (role === 'weight') return 'gradientBytes';
  if (role === 'slot') return 'slotBytes';
  if (role === 'saved') return 'savedBytes';
  return role === 'temporary' ? 'temporaryBytes' : 'otherBytes';
}

function rowsByLayer(rows: TensorRow[]): Map<string | null, TensorRow[]> {
  const byLayer = new Map<string | null, TensorRow[]>();
  for (const row of rows) {
    const layer = layerOf(row);
    if (!byLayer.get(layer)?.push(row)) byLayer.set(layer, [row]);
  }
  return byLayer;
}

function partsOf(rows: TensorRow[]): Record<LayerPart | 'bytes', number> {
  const parts = { parameterBytes: 0, gradientBytes: 0, slotBytes: 0, savedBytes: 0, temporaryBytes: 0, otherBytes: 0 };
  for (const row of rows) parts[partOf(row)] += row.bytes;
  return { ...parts, bytes: LAYER_PARTS.reduce((sum, part) => sum + parts[part], 0) };
}

/** The last op of each layer. The layers are ordered by their first op. */
function lastOpsOf(ops: AnatomyOp[]): Map<string, { at: number; afterBytes: number }> {
  const last = new Map<string, { at: number; afterBytes: number }>();
  ops.forEach(({ layer, phase, afterBytes }, at) => {
    if (layer !== null && phase === 'forward') last.set(layer, { at, afterBytes });
  });
  return last;
}

/** A node that ran no op, such as a GraphModel's weight, goes before the first one of its group that did. */
function inForwardOrder(groups: Map<string, string[]>, ran: string[]): string[] {
  const places = new Map(ran.map((name, at) => [name, at]));
  const groupPlaces = new Map<string, number>();
  for (const [name, at] of [...places].reverse())
    for (const group of groups.get(name) ?? []) groupPlaces.set(group, at);
  const placeOf = (name: string): number => {
    const nearest = groups.get(name)?.findLast((group) => groupPlaces.has(group));
    return places.get(name) ?? (groupPlaces.get(nearest ?? '') ?? ran.length) - 0.5;
  };
  return [...groups.keys()].sort((a, b) => placeOf(a) - placeOf(b));
}

/** Each group's layers, with the groups in the order of a tree. */
function* groupTree(
  layers: LayerView['layers'],
  depth: number,
  isBySize: boolean,
): Generator<[string, number, string[]]> {
  const members = new Map<string, LayerView['layers']>();
  for (const layer of layers) {
    const group = layer.groups[depth];
    if (group !== undefined && !members.get(group)?.push(layer)) members.set(group, [layer]);
  }
  const groups = isBySize ? [...members].sort(([, a], [, b]) => bytesOf(b) - bytesOf(a)) : members;
  for (const [group, inside] of groups) {
    yield [group, depth, inside.map(({ name }) => name)];
    yield* groupTree(inside, depth + 1, isBySize);
  }
}

export function layerView(profile: Profile, snapshot: Snapshot, order: LayerOrder = 'forward'): LayerView {
  const anatomy = profile.recording?.anatomy;
  const forward = snapshotLabelled(profile, 'forward');
  const backward = snapshotLabelled(profile, 'backward');
  const lastOps = lastOpsOf(anatomy?.ops ?? []);
  const isFolded = ({ name }: TensorRow): boolean => profile.source === 'memprofile.txt' && name === FOLDED_NAME;
  const now = rowsByLayer(tensorsOf(snapshot));
  const inForward = rowsByLayer(forward ? tensorsOf(forward) : []);
  const { bytes: totalBytes, gradientBytes } = partsOf(tensorsOf(snapshot));

  const figuresOf = (names: (string | null)[], keeps = (_row: TensorRow): boolean => true): LayerFigures => {
    const partsIn = (rows: typeof now) => partsOf(names.flatMap((name) => rows.get(name) ?? []).filter(keeps));
    const parts = partsIn(now);
    const ends = names.flatMap((name) => (name === null ? [] : (lastOps.get(name) ?? [])));
    return {
      ...parts,
      share: shareOf(parts.bytes, totalBytes),
      afterBytes: ends.sort((a, b) => b.at - a.at)[0]?.afterBytes ?? null,
      savedInForwardBytes: forward ? partsIn(inForward).savedBytes : null,
    };
  };

  const names = [...new Set([...lastOps.keys(), ...now.keys(), ...inForward.keys()])].filter((name) => name !== null);
  const groups = groupsOfLayers(names);
  const layers = inForwardOrder(groups, [...lastOps.keys()]).map((name) => ({
    name,
    groups: groups.get(name) ?? [],
    ...figuresOf([name]),
  }));
  const isBySize = order === 'size' || lastOps.size === 0;
  if (isBySize) layers.sort((a, b) => b.bytes - a.bytes);
  return {
    layers,
    groups: [...groupTree(layers, 0, isBySize)].map(([name, depth, inside]) => ({
      name,
      depth,
      layerCount: inside.length,
      ...figuresOf(inside),
    })),
    outsideLayers: figuresOf([null], (row) => !isFolded(row)),
    foldedRows: figuresOf([null], isFolded),
    total: { ...figuresOf([null, ...names]), afterBytes: null },
    lacksGradients: backward !== undefined && gradientBytes < partsOf(tensorsOf(backward)).gradientBytes,
    forwardStep: anatomy && lastOps.size > 0 ? anatomy.step : null,
  };
}
