import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { InputError } from '../../core/input-error.js';

const COMMANDS = [
  'google-chrome',
  'google-chrome-stable',
  'chromium',
  'chromium-browser',
  'microsoft-edge',
  'microsoft-edge-stable',
];
const MAC_APPS = ['Google Chrome', 'Chromium', 'Microsoft Edge'];
const WINDOWS_PROGRAMS = [
  'Google/Chrome/Application/chrome.exe',
  'Chromium/Application/chrome.exe',
  'Microsoft/Edge/Application/msedge.exe',
];

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function inEach(folders: (string | undefined)[], names: string[]): string[] {
  return names.flatMap((name) => folders.flatMap((folder) => (folder ? path.join(folder, name) : [])));
}

function onPath(commands: string[]): string[] {
  return inEach(process.env.PATH?.split(path.delimiter) ?? [], commands);
}

function usualPlaces(): string[] {
  const { PROGRAMFILES, 'PROGRAMFILES(X86)': programFiles32, LOCALAPPDATA } = process.env;
  if (process.platform === 'win32') return inEach([PROGRAMFILES, programFiles32, LOCALAPPDATA], WINDOWS_PROGRAMS);
  if (process.platform !== 'darwin') return onPath(COMMANDS);
  const apps = MAC_APPS.map((app) => `${app}.app/Contents/MacOS/${app}`);
  return [...inEach(['/Applications', path.join(homedir(), 'Applications')], apps), ...onPath(COMMANDS)];
}

/** The path of an installed Chrome, Chromium or Edge, or null where there is none. */
export function findBrowser(): string | null {
  return usualPlaces().find(isProgram) ?? null;
}

/** The browser that `--browser` names, by its path or its command, or else an installed one. */
export function chooseBrowser(named: string | undefined): string {
  if (named !== undefined && /firefox|safari/i.test(path.basename(named))) {
    throw new InputError(`--browser takes Chrome, Chromium or Edge. In ${named}, use tfjs-memlab/browser in the page`);
  }
  const found = named === undefined ? findBrowser() : [path.resolve(named), ...onPath([named])].find(isProgram);
  if (found) return found;
  throw new InputError(
    named === undefined
      ? 'found no browser. Install Chrome, Chromium or Edge, or give its path with --browser'
      : `there is no browser at ${named}. --browser takes the path of Chrome, Chromium or Edge`,
  );
}
