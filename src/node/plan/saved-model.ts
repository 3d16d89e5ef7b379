// Opens a model.json with the user's own TF.js, in a process that has been set up for a dry run.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError, messageOf } from '../../core/input-error.js';
import type { Model } from '../../dry-run/model-steps.js';
import { attempt } from '../../probes/attempt.js';
import { makeProcessDry } from './dry-process.js';

const PACKAGES = ['@tensorflow/tfjs-node-gpu', '@tensorflow/tfjs-node', '@tensorflow/tfjs'];

/** Marks of what Keras 3 writes: its version, its name for an input's shape, or its way to give a dtype or a connection. */
const KERAS_3 = /"keras_version":"3\.|"batch_shape":|"DTypePolicy"|"__keras_tensor__"/;
const KERAS_3_REFUSAL =
  "it was saved by Keras 3, and TF.js's loadLayersModel reads only Keras 2's layout. Save it again with tf_keras " +
  '(TF_USE_LEGACY_KERAS=1) and convert that, or convert a SavedModel from model.export() to a graph model';

interface Loader {
  load(): Promise<object>;
}

interface Tfjs {
  loadLayersModel(loader: Loader): Promise<Model>;
  loadGraphModel(loader: Loader): Promise<Model>;
}

interface ModelFile {
  modelTopology?: Record<string, unknown>;
  trainingConfig?: object;
  weightsManifest?: { paths: string[]; weights: object[] }[];
}

function loadTfjs(modelFile: string): Tfjs {
  const requires = [modelFile, path.resolve('package.json'), import.meta.url].map((from) => createRequire(from));
  for (const require of requires) {
    for (const name of PACKAGES) {
      try {
        require.resolve(name);
      } catch {
        continue;
      }
      return require(name);
    }
  }
  throw new InputError(
    `a saved model is planned with your TF.js, and none was found from its folder or this one. Install ${PACKAGES.join(' or ')}`,
  );
}

/** No initializer runs, just as none does when weights are loaded. */
function zeroInitializers(key: string, value: unknown): unknown {
  return /initializer$/i.test(key) && value !== null ? { class_name: 'Zeros', config: {} } : value;
}

function readModelFile(file: string): ModelFile {
  try {
    const bytes = readFileSync(file);
    const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
    let parsed = JSON.parse(text, zeroInitializers);
    // What `model.toJSON()` returns is JSON already, and is often saved as JSON once more.
    if (typeof parsed === 'string') parsed = JSON.parse(parsed, zeroInitializers);
    return parsed?.class_name || parsed?.model_config ? { modelTopology: parsed } : Object(parsed);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw new InputError(isMissing ? 'no such file' : `it cannot be read as JSON (${messageOf(error)})`);
  }
}

/** A model.json and the shards of weights that it names. Opening the model says what is wrong with it. */
export function filesOfModel(file: string): string[] {
  const shards = attempt(() =>
    readModelFile(file).weightsManifest?.flatMap(({ paths }) =>
      paths.map((shard) => path.resolve(path.dirname(file), shard)),
    ),
  );
  return [file, ...(shards ?? [])];
}

/** A graph keeps its shapes and axes among its weights, so it needs them. */
function graphWeights(file: string, { weightsManifest: groups = [] }: ModelFile): object {
  const shards = groups.flatMap(({ paths }) =>
    paths.map((shard) => readFileSync(path.resolve(path.dirname(file), shard))),
  );
  return {
    weightSpecs: groups.flatMap(({ weights }) => weights),
    weightData: new Uint8Array(Buffer.concat(shards)).buffer,
  };
}

async function loadLayers(tf: Tfjs, { modelTopology, trainingConfig }: ModelFile, warnings: string[]): Promise<Model> {
  const model = await tf.loadLayersModel({ load: async () => ({ modelTopology }) }).catch((error) => {
    throw KERAS_3.test(JSON.stringify(modelTopology)) ? new InputError(KERAS_3_REFUSAL) : error;
  });
  const training = trainingConfig ?? modelTopology?.training_config;
  try {
    if (training) Reflect.get(model, 'loadTrainingConfig').call(model, training);
  } catch (error) {
    warnings.push(
      `TF.js cannot use the optimizer and loss that were saved with the model (${messageOf(error).split('\n')[0]}).`,
    );
  }
  return model;
}

/** `modules` are loaded first, to register custom layers. */
export async function openSavedModel(target: string, modules: string[], warnings: string[]): Promise<Model> {
  const file = path.resolve(target);
  try {
    const saved = readModelFile(file);
    if (typeof saved.modelTopology !== 'object' || saved.modelTopology === null) {
      throw new InputError('it is not a TF.js model: it has no modelTopology');
    }
    makeProcessDry();
    const tf = loadTfjs(file);
    for (const module of modules) await import(pathToFileURL(path.resolve(module)).href);
    if (!('node' in saved.modelTopology)) return await loadLayers(tf, saved, warnings);
    return await tf.loadGraphModel({ load: async () => ({ ...saved, ...graphWeights(file, saved) }) });
  } catch (error) {
    const [cause = ''] = messageOf(error).split(/\n|\. This may be due/);
    const hint = /^Unknown /.test(cause) ? '. Name a module that registers it with --require' : '';
    throw new InputError(`${target}: ${cause}${hint}`);
  }
}
