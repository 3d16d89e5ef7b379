import { existsSync } from 'node:fs';
import { COLLECTOR } from '../../browser/protocol.js';

/** A new profile would otherwise greet the user, ask for the keyring and call its maker's servers. */
const QUIET = [
  '--no-first-run',
  '--no-default-browser-check',
  '--password-store=basic',
  '--use-mock-keychain',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-component-extensions-with-background-pages',
  '--disable-default-apps',
  '--disable-sync',
  '--disable-quic',
  '--disable-breakpad',
  '--disable-features=Translate,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying',
];
const FOR_THE_TRACKER = [
  `--js-flags=--expose-gc-as=${COLLECTOR}`,
  // A page that is left must end, and not sleep with its capture open.
  '--disable-back-forward-cache',
];
/** With no user to allow the camera or to press play, the page gets a test pattern, and videos start unasked. */
const HEADLESS = [
  '--headless',
  '--window-size=1280,800',
  '--mute-audio',
  '--disable-popup-blocking',
  '--use-fake-device-for-media-stream',
  '--use-fake-ui-for-media-stream',
  '--autoplay-policy=no-user-gesture-required',
];
/** Without the Vulkan flags, WebGPU starts and then `dataSync()` gives zeros. */
const SOFTWARE_GPU = [
  '--use-angle=swiftshader',
  '--enable-unsafe-webgpu',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  // The watchdog takes a slow shader for a hung GPU, and loses the page its context.
  '--disable-gpu-watchdog',
];
const LINUX_GPU_DEVICES = ['/dev/dri', '/dev/nvidiactl', '/dev/dxg'];

function gpuFlags(): string[] {
  if (process.platform !== 'linux') return ['--enable-gpu'];
  if (!LINUX_GPU_DEVICES.some((device) => existsSync(device))) return SOFTWARE_GPU;
  return ['--enable-gpu', '--enable-unsafe-webgpu', '--enable-features=Vulkan'];
}

export function browserFlags(headed: boolean): string[] {
  // Chromium refuses to start as root with its sandbox on.
  const sandbox = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  return [...QUIET, ...FOR_THE_TRACKER, ...(headed ? [] : HEADLESS), ...gpuFlags(), ...sandbox];
}
