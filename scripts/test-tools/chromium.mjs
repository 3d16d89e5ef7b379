import { aptInstall, isOnPath } from '../shell.mjs';

export const name = 'Chromium';

/** The browser's command on the PATH, if there is one. */
export function chromiumCommand() {
  return ['chromium', 'chromium-browser', 'google-chrome'].find(isOnPath);
}

export function install() {
  return chromiumCommand() !== undefined || aptInstall(['chromium', 'fonts-liberation']);
}
