import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groupsOfLayers } from '../../../dist/src/core/views/layer-groups.js';

const groupsOf = (...names) => [...groupsOfLayers(names).values()];

test('nested models roll up, outermost first', () => {
  assert.deepEqual(groupsOf('backbone/block/a', 'backbone/block/b', 'backbone/stem', 'head'), [
    ['backbone', 'backbone/block'],
    ['backbone', 'backbone/block'],
    ['backbone'],
    [],
  ]);
});

test('name prefixes roll up at a separator, and never within a word', () => {
  assert.deepEqual(groupsOf('block1_conv', 'block1_pool', 'block10_conv', 'enc.0', 'enc.1', 'encoder'), [
    ['block1'],
    ['block1'],
    [],
    ['enc'],
    ['enc'],
    [],
  ]);
});

test('a layer belongs with those that are named after it', () => {
  assert.deepEqual(groupsOf('conv1', 'conv1_bn', 'conv2'), [['conv1'], ['conv1'], []]);
});

test("prefixes with the same layers are one group, by the model's name or else the longest", () => {
  assert.deepEqual(groupsOf('net/up_conv_a', 'net/up_conv_b'), [['net'], ['net']]);
  assert.deepEqual(groupsOf('up_conv_a', 'up_conv_b'), [['up_conv'], ['up_conv']]);
});

test('words that two layers within a path share by chance make no group', () => {
  const block = [
    'h/0/ln_1',
    'h/0/attn/c_q',
    'h/0/attn/c_k',
    'h/0/attn/c_v',
    'h/0/ln_2',
    'h/0/mlp/c_fc',
    'h/0/mlp/c_proj',
  ];
  const bert = ['bert.self_attn', 'bert.self_output', 'bert.pooler'];
  const groups = groupsOf(...block, 'h/0/mlp/drop', 'h/0/attn/drop', ...bert, 'c_fc', 'c_proj');
  assert.deepEqual([...new Set(groups.flat())], ['h/0', 'h/0/attn', 'h/0/mlp', 'bert']);
});

test('numbered blocks and larger parts of a nested model are groups', () => {
  const names = ['net/block_1_conv', 'net/block_1_bn', 'net/head_a', 'net/head_b', 'net/head_c'];
  assert.deepEqual([...new Set(groupsOf(...names).flat())], ['net', 'net/block_1', 'net/head']);
});

test('the names that TF.js gives make no group', () => {
  const names = ['dense_Dense1', 'dense_Dense12', 'max_pooling2d_MaxPooling2D1', 'max_pooling2d_MaxPooling2D2'];
  assert.deepEqual(groupsOf(...names, 'lstm_LSTM1', 'lstm_LSTM2').flat(), []);
});
