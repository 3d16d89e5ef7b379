import { memoized } from '../core/memoized.js';
import type { TensorRow } from '../core/snapshot.js';

/** pytorch_memlab numbers the tensors that it has no name for, after their class. */
const NUMBERED_TENSOR = /^[A-Za-z_]*Tensor\d*$/;
const GRADIENT = '.grad';
/** `add_optimizer` names a state after the optimizer's class, the weight and its key: `Adam.fc.weight.exp_avg`. */
const OPTIMIZER_STATE = /^[A-Z]\w*\.(.+)\.(\w+)$/;
/** The keys of torch.optim's states, which tell one even where the paste lacks its weight. */
const STATE_KEY =
  /^(?:step|(?:max_)?exp_avg(?:_sq)?|exp_inf|momentum_buffer|square_avg|grad_avg|acc_delta|sum|ax|eta|mu(?:_product)?|prev|step_size|(?:row|col)_var|variance)$/;

function isGradient({ name }: TensorRow): boolean {
  return name.endsWith(GRADIENT);
}

function byShape(rows: TensorRow[]): Map<string, TensorRow[]> {
  const groups = new Map<string, TensorRow[]>();
  const spell = memoized((shape: TensorRow['shape']) => shape.join());
  for (const row of rows) {
    const shape = spell(row.shape);
    const group = groups.get(shape);
    if (group) group.push(row);
    else groups.set(shape, [row]);
  }
  return groups;
}

function median(values: number[]): number {
  return values.sort((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;
}

function numberOf({ name }: TensorRow): number {
  return Number(name.slice(name.lastIndexOf('r') + 1));
}

/** An optimizer keeps the same number of slots for each weight, so rows beyond that number are something else. */
function slotsAmong(unnamed: TensorRow[], parameters: TensorRow[]): TensorRow[] {
  const weights = byShape(parameters);
  const candidates = byShape(unnamed.filter(({ bytes }) => bytes > 0));
  const mirrored = [...weights].flatMap(([shape, { length: weightCount }]) => {
    const rows = candidates.get(shape);
    return rows ? { rows, weightCount, perWeight: Math.ceil(rows.length / weightCount) } : [];
  });
  const slotsPerWeight = median(mirrored.map(({ perWeight }) => perWeight));
  // A batch or a loss may have a weight's shape by chance, so one match alone is not taken for an optimizer's slot.
  const isSeveralMatrices = slotsPerWeight > 1 && (mirrored[0]?.rows[0]?.shape.length ?? 0) > 1;
  if (mirrored.length < Math.min(2, weights.size) && !isSeveralMatrices) return [];

  // Slots are made together, so their numbers lie together.
  const certain = mirrored.filter(({ perWeight }) => perWeight <= slotsPerWeight).flatMap(({ rows }) => rows);
  const middle = median(certain.map(numberOf));
  const distance = memoized((row: TensorRow) => Math.abs(numberOf(row) - middle));
  return mirrored.flatMap(({ rows, weightCount, perWeight }) => {
    if (perWeight > slotsPerWeight) rows.sort((a, b) => b.bytes - a.bytes || distance(a) - distance(b));
    return rows.slice(0, weightCount * slotsPerWeight);
  });
}

/** A module may have a capital too, as in `Encoder.norm.weight`, so the weight or the key must be a known one. */
function isOptimizerState({ name }: TensorRow, names: ReadonlySet<string>): boolean {
  const [, weight = '', key = ''] = OPTIMIZER_STATE.exec(name) ?? [];
  return names.has(weight) || STATE_KEY.test(key);
}

/** Sets the category and role of one device's pytorch_memlab rows, from their names and shapes. */
export function labelForeignRows(rows: TensorRow[]): void {
  const trained = new Set(rows.filter(isGradient).map(({ name }) => name.slice(0, -GRADIENT.length)));
  const names = new Set(rows.map(({ name }) => name));
  const unnamed: TensorRow[] = [];
  const parameters: TensorRow[] = [];
  for (const row of rows) {
    if (isGradient(row)) {
      row.category = 'gradient';
      row.role = 'weight';
    } else if (NUMBERED_TENSOR.test(row.name)) {
      unnamed.push(row);
    } else if (!trained.has(row.name) && isOptimizerState(row, names)) {
      row.category = 'optimizer';
      row.role = row.name.endsWith('.step') ? 'scalar' : 'slot';
    } else {
      row.category = 'parameter';
      row.role = trained.has(row.name) ? 'trainable' : 'other';
      parameters.push(row);
    }
  }
  // A weight whose slots have names has none among the unnamed rows.
  const served = new Set(rows.filter(({ role }) => role === 'slot').map(({ name }) => OPTIMIZER_STATE.exec(name)?.[1]));
  const unserved = parameters.filter(({ name }) => !served.has(name) && (served.size === 0 || trained.has(name)));
  for (const row of slotsAmong(unnamed, unserved)) {
    row.category = 'optimizer';
    row.role = 'slot';
  }
}
