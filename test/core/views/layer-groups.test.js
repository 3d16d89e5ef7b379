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

test('the names that TF.js gives make no group', () => {
  const names = ['dense_Dense1', 'dense_Dense12', 'max_pooling2d_MaxPooling2D1', 'max_pooling2d_MaxPooling2D2'];
  assert.deepEqual(groupsOf(...names, 'lstm_LSTM1', 'lstm_LSTM2').flat(), []);
});
