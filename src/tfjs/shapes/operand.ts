// What the shape rules take and give. They follow TensorFlow's ops: their names, their inputs' order, their attributes.
import { elementsOf } from '../../core/snapshot.js';

export type Shape = readonly number[];

export interface Operand {
  shape: Shape;
  dtype: string;
  /** Null where a dry run does not know them. A string tensor's are the bytes of each string. */
  values: ArrayLike<number> | readonly Uint8Array[] | null;
}

/** A type attribute holds the name of a dtype. */
export type Attrs = Readonly<Record<string, unknown>>;

/** A rule names only the inputs that its op has, so each of these is there when it is read. */
export type Inputs = readonly [Operand, Operand, Operand, Operand, ...Operand[]];

export type Rule = (inputs: Inputs, attrs: Attrs) => Operand | Operand[];

export type RuleTable = Readonly<Record<string, Rule>>;

export function shaped(shape: Shape, dtype: string): Operand {
  return { shape, dtype, values: null };
}

export function integers(values: readonly number[]): Operand {
  return { shape: [values.length], dtype: 'int32', values };
}

export function sizeOf({ shape }: Operand): number {
  return elementsOf(shape);
}

/** The values of a short list that decides a shape, such as a reshape's target or a reduction's axes. */
export function listIn({ values }: Operand): number[] {
  if (values === null) throw new Error('its shape depends on values that a dry run does not have');
  return Array.from(values as ArrayLike<number>);
}

export function numberIn(operand: Operand): number {
  return listIn(operand)[0] ?? 0;
}

/** Counts a negative axis from the end. */
export function axisIn(axis: unknown, rank: number): number {
  return Number(axis) < 0 ? Number(axis) + rank : Number(axis);
}

export function dim(shape: Shape, axis: number): number {
  return shape.at(axis) ?? 1;
}

/** The rule of an op whose output is like one of its inputs. */
export function like(input: 0 | 1 | 2, dtype?: string): Rule {
  return (inputs) => shaped(inputs[input].shape, dtype ?? inputs[input].dtype);
}

/** Gives one rule to each of the ops, whose names are set apart by spaces. */
export function each<Entry>(names: string, entry: Entry): Record<string, Entry> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, entry]));
}
