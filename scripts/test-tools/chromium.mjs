import { isOnPath, succeeds } from '../shell.mjs';

export const name = 'Chromium';

/** The browser's command on the PATH, if there is one. */
export function chromiumCommand() {
  return ['chromium', 'chromium-browser', 'google-chrome'].find(isOnPath);
}

export function install() {
  if (chromiumCommand()) return true;
  if (process.getuid?.() !== 0 || !isOnPath('apt-get')) return false;
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  const packages = ['--no-install-recommends', 'chromium', 'fonts-liberation'];
  return succeeds('apt-get', ['update', '-qq']) && succeeds('apt-get', ['install', '-y', '-qq', ...packages], options);
}
