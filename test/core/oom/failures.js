/** The record of a failed allocation, with `fields` changed. */
export function failure(fields) {
  const request = { source: 'native', requestedBytes: null, requestedShape: null, requestInferred: false };
  const place = { device: 'gpu:0', op: 'conv2d', layer: null, phase: 'forward', site: null };
  return { type: 'oom', ...request, ...place, unwound: false, growth: null, ...fields };
}
