import type { Profile } from '../../src/core/profile.js';
import type { Snapshot } from '../../src/core/snapshot.js';
import { formatCount } from '../../src/core/units.js';
import type { LayerFigures, LayerView } from '../../src/core/views/by-layer.js';
import { drawnRows, fitTable, type TableLayout, type Width } from '../text/fit.js';
import { paragraphs, shareCell, sizeCell, titleLine } from './shared.js';

/** `need` ranks a column, mostly by its bytes: where the terminal is narrow, the least needed go. */
type Column = [heading: string, cell: (figures: LayerFigures) => string, need: number];

/** The groups must fit on the first screen, so only the largest are listed. */
const MAX_GROUPS = 16;

function columnsOf({ total, forwardStep }: LayerView): Column[] {
  const size = (heading: string, field: Exclude<keyof LayerFigures, 'share'>, isShown = true): Column[] =>
    isShown ? [[heading, (figures) => sizeCell(figures[field]), total[field] ?? 1]] : [];
  return [
    ['Parameters', ({ parameterBytes }) => sizeCell(parameterBytes), total.parameterBytes > 0 ? total.bytes : 0],
    ...size('Gradients', 'gradientBytes'),
    ...size('Slots', 'slotBytes'),
    ...size('Saved', 'savedBytes'),
    ...size('Temporary', 'temporaryBytes', total.temporaryBytes > 0),
    ...size('Other', 'otherBytes', total.otherBytes > 0),
    ['Total', ({ bytes }) => sizeCell(bytes), Infinity],
    ['Share', ({ share }) => shareCell(share), Infinity],
    ...size('After', 'afterBytes', forwardStep !== null),
    ...size('Had saved', 'savedInForwardBytes', hasFreedSaved(total)),
  ];
}

function spareOf(columns: Column[]): NonNullable<TableLayout['spare']> {
  return columns
    .map(([heading, , need], at) => ({ heading, need, at: at + 1 }))
    .filter(({ need }) => need < Infinity)
    .sort((a, b) => a.need - b.need)
    .map(({ at, heading }) => [at, heading]);
}

function hasFreedSaved({ savedBytes, savedInForwardBytes }: LayerFigures): boolean {
  return savedBytes === 0 && (savedInForwardBytes ?? 0) > 0;
}

function notesOf({ source }: Profile, { layers, total, forwardStep, foldedRows, lacksGradients }: LayerView): string[] {
  const notes: [applies: boolean, note: string][] = [
    [layers.length === 0, 'No tensor here was made by a layer or a graph node. Try --by line.'],
    [lacksGradients, 'Gradients: only those that are alive at this moment. --snapshot backward has them all.'],
    [total.savedBytes > 0, 'Saved: activations that are kept for the backward pass.'],
    [total.temporaryBytes > 0, 'Temporary: what a pass or the update has made and not yet freed.'],
    [forwardStep !== null, `After: all tensors, once the layer had run in the largest step (step ${forwardStep}).`],
    [
      hasFreedSaved(total),
      'Had saved: its activations after the forward pass. None is alive here, so no total has them.',
    ],
    [foldedRows.bytes > 0, '(folded): the smallest rows of memprofile.txt, which name no layer. The capture has each.'],
    [source === 'pytorch_memlab', 'The layers and columns are inferred from names and shapes. Largest first.'],
    [source === 'memprofile.txt', 'Largest first: forward order and the memory after each layer need the capture.'],
    [
      source === 'capture' && forwardStep === null && layers.length > 0,
      'Largest first: no whole step ran these layers.',
    ],
  ];
  return notes.filter(([applies]) => applies).map(([, note]) => note);
}

export function renderByLayer(profile: Profile, snapshot: Snapshot, view: LayerView, width: Width = Infinity): string {
  const { layers, groups, outsideLayers, foldedRows, total } = view;
  const columns = columnsOf(view);
  const heading = (name: string): string[] => [name, ...columns.map(([title]) => title)];
  const row = (name: string, figures: LayerFigures): string[] => [name, ...columns.map(([, cell]) => cell(figures))];
  // The sort is stable and a group is at least as large as those inside it, so none is listed without its parent.
  const largest = new Set(groups.toSorted((a, b) => b.bytes - a.bytes).slice(0, MAX_GROUPS));
  const groupRows = groups
    .filter((group) => largest.has(group))
    .map((group) => row(`${'  '.repeat(group.depth)}${group.name} (${group.layerCount} layers)`, group));
  const above = groups.length === 0 ? [] : [heading('Group'), ...groupRows];
  const cells = [
    ...above,
    heading('Layer'),
    ...layers.map((layer) => row(layer.name, layer)),
    ...(outsideLayers.bytes > 0 || outsideLayers.savedInForwardBytes ? [row('(no layer)', outsideLayers)] : []),
    ...(foldedRows.bytes > 0 ? [row('(folded)', foldedRows)] : []),
    row('Total', total),
  ];
  const table = fitTable(cells, { text: [0], spare: spareOf(columns) }, width);
  const lines = drawnRows(table, (at) => at > 0);
  const leftOut = groups.length - largest.size;
  return paragraphs(
    [titleLine('layer', snapshot, total.bytes), ...table.notes],
    [
      ...lines.slice(0, above.length),
      ...(leftOut > 0 ? [`… and ${formatCount(leftOut, 'smaller group')}, which --format json lists`] : []),
    ],
    lines.slice(above.length),
    notesOf(profile, view),
  );
}
