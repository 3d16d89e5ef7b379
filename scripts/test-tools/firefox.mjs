import { aptInstall, isOnPath } from '../shell.mjs';

export const name = 'Firefox';

/** The browser's command on the PATH, if there is one. */
export function firefoxCommand() {
  return ['firefox-esr', 'firefox'].find(isOnPath);
}

export function install() {
  return firefoxCommand() !== undefined || aptInstall(['firefox-esr']);
}
