import fs from 'node:fs';
import Module from 'node:module';
import util from 'node:util';
import { hollowOutArrays } from '../../dry-run/hollow-arrays.js';
import { ShapeBinding } from '../../dry-run/shape-binding.js';
import { replaceBackends } from '../../dry-run/stand-ins.js';
import { isSupportedEngine, whenEngineLoads } from '../../tfjs/engine-watch.js';
import { Patches } from '../../tfjs/patches.js';
import type { MissingRuleListener } from '../../tfjs/shapes/infer.js';

const BINDING_FILE = /[\\/]tfjs_binding\.node$/;

interface Loader {
  _load(request: string, ...rest: unknown[]): unknown;
}

/**
 * From here on, the TF.js that this process loads has shapes and no data. tfjs-node's library is never loaded, so
 * no GPU is touched, and the library need not have been built.
 */
export function makeProcessDry(onMissingRule?: MissingRuleListener): void {
  const patches = new Patches((error) => {
    throw error;
  });
  patches.replace(Module as unknown as Loader, '_load', (load) => (request, ...rest) => {
    return BINDING_FILE.test(request) ? new ShapeBinding() : load.call(Module, request, ...rest);
  });
  patches.replace(fs, 'existsSync', (exists) => (file) => exists(file) || BINDING_FILE.test(String(file)));
  // tfjs-node calls this, and Node 23 removed it. The machine that plans need not be the one that trains.
  if (!('isNullOrUndefined' in util)) Object.assign(util, { isNullOrUndefined: (value: unknown) => value == null });
  whenEngineLoads((engine) => {
    if (!isSupportedEngine(engine)) return;
    replaceBackends(engine, patches, onMissingRule);
    hollowOutArrays(engine, patches);
  });
}
