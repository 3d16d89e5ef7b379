import type { Profile } from '../../src/core/profile.js';
import { savingRows, savingsTitle } from '../summary/savings.js';
import { storyRows } from '../summary/story.js';
import { type Content, html } from './markup.js';

function storyTable(profile: Profile): Content {
  const rows = storyRows(profile).map(
    ({ name, size, isTotal }) =>
      html`<tr class="${isTotal ? 'total' : 'part'}"><th scope="row">${name}</th><td class="figure">${size}</td></tr>`,
  );
  return (
    rows.length > 0 &&
    html`<div id="story"><h3>From the tensors to the whole process</h3><div class="scroll"><table><tbody>${rows}</tbody></table></div></div>`
  );
}

export function savingsList(profile: Profile): Content {
  const rows = savingRows(profile).map(([size, text]) => html`<dt>${size}</dt><dd>${text}</dd>`);
  return (
    rows.length > 0 && html`<div id="savings"><h3>${savingsTitle(profile)}</h3><dl class="facts">${rows}</dl></div>`
  );
}

/** A failure's savings are in its own box. */
export function renderStorySection(profile: Profile): Content {
  const blocks = [storyTable(profile), !profile.outOfMemory && savingsList(profile)].filter(Boolean);
  return blocks.length > 0 && html`<div class="gaps">${blocks}</div>`;
}
