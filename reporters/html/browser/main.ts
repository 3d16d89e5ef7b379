// The script of memprofile.html. scripts/build.mjs bundles it with uPlot.
import type { PageData } from '../page-data.js';
import { Page } from './page.js';

const data: PageData = JSON.parse(document.getElementById('data')?.textContent ?? '');
new Page(data);
