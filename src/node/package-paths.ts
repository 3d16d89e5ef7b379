// Where the package's own built files lie. Moving one needs a change here alone: the build reads this list too.
import { fileURLToPath } from 'node:url';

function built(file: string): string {
  return fileURLToPath(new URL(`../../${file}`, import.meta.url));
}

/** Holds all of the profiler's code, and ends with a separator. */
export const OWN_FOLDER = built('');
export const PACKAGE_JSON = built('../package.json');
export const PAGE_SCRIPT = built('reporters/html/bundle.js');
export const PAGE_STYLE = built('reporters/html/bundle.css');
export const INJECTED_SCRIPT = built('src/browser/injected.bundle.js');

/** Each is made from the source file of the same name. They are CommonJS, since Yarn Plug'n'Play can `require` no other. */
export const BUNDLES = {
  profiler: built('src/profiler.bundle.cjs'),
  reporting: built('src/node/output/reporting.bundle.cjs'),
  exitSummary: built('reporters/summary/exit-summary.bundle.cjs'),
  saver: built('src/node/save-memory.bundle.cjs'),
  runPreload: built('src/node/session/preload.bundle.cjs'),
  planPreload: built('src/node/plan/preload.bundle.cjs'),
};
