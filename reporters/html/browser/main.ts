// The script of memprofile.html, and of the page that `watch` serves. scripts/build.mjs bundles it with its libraries.
import { dataOf, keepUpToDate } from './live.js';
import { Page } from './page.js';

const data = dataOf(document);
const page = data && new Page(data);
if (document.getElementById('live')) keepUpToDate((fresh) => page?.update(fresh));
