import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';
import { cardProject, cliOnCard, MIB, nodeOnCard, poolOf } from '../support/card.js';

const SKIP_FILLING = fileURLToPath(new URL('skip-filling.cjs', import.meta.url));

/** The words that run each kind of model with steps.cjs, but for the work and the batch. */
export const MODELS = {
  cnn: ['cnn', '128', '32'],
  unet: ['unet', '256', '16'],
  lstm: ['lstm', '12', '64'],
  attention: ['attention', '512', '64'],
};

export function stepsOf(model, work) {
  const [name, ...sizes] = MODELS[model];
  return (batch) => ['steps.cjs', name, work, String(batch), ...sizes];
}

/**
 * Plans a script for a pool, and runs it on the card: at the promised batch, with all of the workspace that the plan
 * allows, and at 1.6 times that batch. `wordsAt` gives the script and its arguments for a batch.
 */
export async function tryPromise(wordsAt, poolMib, { savesMemory = false, env = {} } = {}) {
  const [planArgs, nodeArgs] = savesMemory ? [['--save-memory'], ['--import', 'tfjs-memlab/save-memory']] : [[], []];
  const dir = cardProject();
  const planned = await cliOnCard(
    ['plan', '--format', 'json', '--memory', `${poolMib}MiB`, ...planArgs, ...wordsAt('{batch}')],
    dir,
    env,
  );
  assert.equal(planned.status, 0, planned.stderr);
  const { largestBatch: batch, points } = JSON.parse(planned.stdout);
  const { peakBytes, workspaceBytes } = points.find((point) => point.batch === batch);
  const runs = async (size, scene) => {
    const { status, stderr } = await nodeOnCard(['--require', SKIP_FILLING, ...nodeArgs, ...wordsAt(size)], dir, {
      ...poolOf(poolMib),
      ...env,
      ...scene,
    });
    if (status !== 0) assert.match(stderr, /Invalid TF_Status: 8|Dst tensor|No algorithm/);
    return status === 0;
  };
  const workspace = { CARD_WORKSPACE_ALL: '1', CARD_WORKSPACE_MIB: String(Math.floor(workspaceBytes / MIB)) };
  const [promised, withWorkspace, larger] = await Promise.all([
    runs(batch),
    workspaceBytes > 0 ? runs(batch, workspace) : null,
    runs(Math.ceil(1.6 * batch)),
  ]);
  return { batch, share: peakBytes / MIB / poolMib, promised, withWorkspace, larger };
}
