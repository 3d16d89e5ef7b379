import { type Content, html } from './markup.js';

export interface Column {
  title: string;
  /** `name` and `lead` mark the two cells that stay side by side on a narrow screen. */
  className: string;
}

/** The terminal's `~` before a line or a category, in words. */
export function cellText(text: string): Content {
  return text.startsWith('~') ? html`${text.slice(1)}<small class="note"> inferred</small>` : text;
}

/** A table that fits any width: its texts wrap, and on a narrow screen each row folds onto several lines. */
export function rowTable(columns: readonly Column[], rows: readonly (readonly Content[])[]): Content {
  const headings = columns.map(({ title, className }) => html`<th scope="col" class="${className}">${title}</th>`);
  const cells = (row: readonly Content[]): Content =>
    columns.map(({ title, className }, at) => html`<td class="${className}" data-title="${title}">${row[at]}</td>`);
  return html`<div class="scroll"><table class="rows"><thead><tr>${headings}</tr></thead>
<tbody>${rows.map((row) => html`<tr>${cells(row)}</tr>`)}</tbody></table></div>`;
}
