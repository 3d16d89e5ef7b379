// The capture, format version 1. This file is its specification, with core/records.ts for what each record means.
//
// A capture is UTF-8 text with one JSON value a line, and is only ever appended to. Its first line is HEADER.
// An object is a record as core/records.ts has it, except that a `stack` lists its frames by number.
// An array is one of these, told by its first item:
//
//   ["f", file, line, functionName, owner]      defines the next frame, counted from 0
//   ["g", name, ...]                            defines the next gauges, counted from 0
//   [kind, ms, peak, reading, forward, backward]   a `point` record
//
// In a point, `kind` indexes POINT_TYPES, and every number is the change from the same number in the point before:
//
//   peak               the bytes of each category, in the order of CATEGORIES
//   reading            an item for each gauge: a change; null where the gauge is no longer read;
//                      or its whole value as a string, where it was not read before or is not a safe integer
//   forward, backward  [tensorBytes, ...reading], from the last point that had that phase; or 0 where this has none
//
// Zeros at the end of `peak` and of a reading are left out. So a steady step takes a few dozen bytes.
import { FORMAT_VERSION, STEP_TYPES } from '../core/records.js';

export const MAGIC = '{"format":"tfjs-memlab-capture"';
export const HEADER = `${MAGIC},"formatVersion":${FORMAT_VERSION}}`;
export const POINT_TYPES = ['sample', ...STEP_TYPES] as const;

export type GaugeChange = number | string | null;
