import type { DeviceSnapshot, GapPart, Snapshot } from '../../src/core/snapshot.js';
import { formatBytes } from '../../src/core/units.js';
import { momentOf } from '../views/shared.js';
import { type Content, html } from './markup.js';

/** A waterfall: each cause starts where the one before it ended, and a negative one runs back. */
function waterfall({ tensorBytes, gap, beyond }: DeviceSnapshot, allocatedBytes: number): Content {
  let reached = 0;
  const spans = [{ cause: 'Tensors', bytes: tensorBytes }, ...gap].map((part) => {
    reached += part.bytes;
    return { ...part, from: Math.max(0, Math.min(reached, reached - part.bytes)) };
  });
  const widest = Math.max(1, allocatedBytes, ...spans.map(({ from, bytes }) => from + Math.abs(bytes)));
  const row = ({ cause, bytes }: GapPart, from: number | null, kind: string): Content => {
    const place = `margin-left:${(100 * (from ?? 0)) / widest}%;width:${(100 * Math.abs(bytes)) / widest}%`;
    return html`<tr class="${kind}"><th scope="row">${cause}</th><td class="figure">${formatBytes(bytes)}</td>
<td class="track">${from !== null && bytes !== 0 && html`<i class="plain" style="${place}"></i>`}</td></tr>`;
  };
  return html`<div class="scroll"><table><tbody>
${spans.map((span, at) => row(span, span.from, at === 0 ? 'total' : 'part'))}
${row({ cause: 'Allocated', bytes: allocatedBytes }, 0, 'total')}
${beyond.length > 0 && html`<tr><td class="note" colspan="3">Beyond allocated memory. These overlap, so they have no sum.</td></tr>`}
${beyond.map((part) => row(part, null, 'part'))}
</tbody></table></div>`;
}

function deviceGap(snapshot: Snapshot, device: DeviceSnapshot): Content {
  const { allocatedBytes, allocatedSource } = device;
  const detail =
    allocatedBytes === null
      ? html`<p class="note">Allocated memory was not measured, so the gap is not known.</p>`
      : [allocatedSource && html`<p class="note">Read from ${allocatedSource}</p>`, waterfall(device, allocatedBytes)];
  return html`<div><h3>${device.device} at ${momentOf(snapshot)}</h3>${detail}</div>`;
}

export function renderGapSection(snapshots: Snapshot[]): Content {
  return html`<section id="gap"><h2>The gap between tensors and allocated memory</h2>
<div class="gaps">${snapshots.map((snapshot) => snapshot.devices.map((device) => deviceGap(snapshot, device)))}</div>
</section>`;
}
