// The frame and the look that the profile's page and the diff's page share.
import { type Content, html, Markup } from './markup.js';

/** The page may load nothing, so it looks the same with no network. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/** The categories take Okabe and Ito's colours for colour blindness, and neighbours differ in pattern too. */
const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2028; --muted: #596273; --rule: #e0e3e9; --wash: #f0f2f5;
  --accent: #0563a8; --bad: #b23c00; --bad-wash: #fff2ea; --hatch: #ffffff66;
  --parameter: #0072b2; --gradient: #e69f00; --optimizer: #cc79a7; --activation: #009e73; --anonymous: #a3abb8;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #181c23; --ink: #e7eaf0; --muted: #a0a9b8; --rule: #2c323d; --wash: #212630;
    --accent: #6cbcf5; --bad: #ffa070; --bad-wash: #2e1e16; --hatch: #00000047;
    --parameter: #3595d6; --gradient: #d99c22; --optimizer: #d48ab3; --activation: #1aa37d; --anonymous: #78828f;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1280px; margin: 0 auto; padding: 16px 20px 48px; display: grid; gap: 14px; }
main > * { min-width: 0; }
section { background: var(--card); border: 1px solid var(--rule); border-radius: 10px; padding: 18px 22px; }
h1, h2, h3, p { margin: 0; overflow-wrap: anywhere; }
h1 { font-size: 28px; line-height: 1.25; letter-spacing: -0.01em; }
h1 small { font-size: 17px; font-weight: 400; color: var(--muted); letter-spacing: 0; }
h2 { font-size: 17px; }
h3 { font-size: 14px; margin-top: 18px; }
a { color: var(--accent); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
header { color: var(--muted); overflow-wrap: anywhere; }
header b { color: var(--ink); margin-right: 10px; }
.code { font: 12.5px/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
.note { color: var(--muted); }
.bad { color: var(--bad); }
.good { color: var(--accent); }
.callout { margin-top: 14px; padding: 10px 14px; border-radius: 6px; background: var(--wash); }
.callout.alarm { background: var(--bad-wash); border-left: 4px solid var(--bad); }
.callout h2 { font-size: 15px; }
.alarm h2 { color: var(--bad); }
.callout h3 { margin-top: 10px; }
summary { margin-top: 10px; cursor: pointer; color: var(--accent); }
.scroll { overflow-x: auto; margin-top: 10px; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 10px; text-align: left; border-bottom: 1px solid var(--rule); white-space: nowrap; }
thead th { color: var(--muted); font-size: 12.5px; font-weight: 600; }
tbody th { font-weight: 400; }
.total > *, tbody .total th { font-weight: 600; }
.part > :first-child { padding-left: 28px; }
.figure { text-align: right; }
.wraps { white-space: normal; overflow-wrap: anywhere; min-width: 130px; }
.wraps.name { min-width: 180px; }
.wraps small { white-space: nowrap; }
.rows { font-size: 13px; }
.track { width: 34%; min-width: 90px; }
.track i { display: block; height: 10px; border-radius: 2px; }
.plain { background: var(--muted); }
.swatch { display: inline-block; flex: none; width: 13px; height: 13px; margin-right: 7px; border-radius: 3px; vertical-align: -2px; }
.parameter { background: var(--parameter); }
.gradient { background: repeating-linear-gradient(135deg, var(--hatch) 0 1px, #0000 1px 6px), var(--gradient); }
.optimizer { background: radial-gradient(var(--hatch) 1px, #0000 1.4px) 0 0 / 5px 5px, var(--optimizer); }
.activation { background: var(--activation); }
.anonymous { background: repeating-linear-gradient(45deg, var(--hatch) 0 1px, #0000 1px 6px), var(--anonymous); }
i { print-color-adjust: exact; }
@media (max-width: 1080px) {
  .rows tr { position: relative; display: flex; flex-wrap: wrap; gap: 0 12px; padding: 6px 0; border-bottom: 1px solid var(--rule); }
  .rows, .rows thead, .rows tbody { display: block; }
  .rows tr > *, .rows .wraps.name { min-width: 0; padding: 0; border: 0; white-space: normal; }
  .rows td { color: var(--muted); font-size: 12.5px; }
  .rows td:empty, .rows thead tr:not(:has(button)) { display: none; }
  .rows td.figure:not(.lead)::before { content: attr(data-title) " "; }
  .rows td:is(.name, .lead) { order: -2; color: var(--ink); font-size: inherit; }
  .rows td.name { width: calc(100% - 112px); }
  .rows td.lead { order: -1; width: 100px; font-weight: 600; }
}
@media (max-width: 640px) {
  main { padding: 10px 8px 32px; }
  section { padding: 14px 12px; }
  th, td { padding: 5px 4px; }
  tbody th { white-space: normal; }
  .part > :first-child { padding-left: 10px; }
  .track { min-width: 40px; }
}
`;

export interface PageParts {
  title: string;
  /** What the page is of, beside the tool's name. */
  subject: string;
  body: Content;
  /** Our own CSS, never a user's text. */
  style?: string;
  scripts?: Content;
  /** The page may ask its own server for news. */
  isLive?: boolean;
}

export function renderDocument({ title, subject, body, style = '', scripts, isLive }: PageParts): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${new Markup(isLive ? `${POLICY}; connect-src 'self'` : POLICY)}">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${new Markup(STYLE + style)}</style>
</head>
<body>
<main>
<header><b>tfjs-memlab</b> ${subject}</header>
${body}
</main>
${scripts}
</body>
</html>
`.text;
}

export function warningCallouts(warnings: readonly string[]): Content {
  return warnings.map((warning) => html`<p class="callout"><b>Warning:</b> ${warning}</p>`);
}
