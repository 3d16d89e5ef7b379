import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import send from 'send';

export interface LocalServer {
  origin: string;
  close(): void;
}

/** Whether a path leads up out of its folder, or through a hidden file or folder. */
export function isHiddenOrOutside(relative: string): boolean {
  return path.isAbsolute(relative) || relative.split(/[\\/]/).some((part) => part.startsWith('.'));
}

/** `send` follows links. The only ones that may lead out of the root are a package manager's, to a package's files. */
function isLinkedAway(root: string, pathname: string): boolean {
  try {
    const file = path.join(root, decodeURIComponent(pathname), pathname.endsWith('/') ? 'index.html' : '');
    const real = path.relative(root, realpathSync(file));
    return isHiddenOrOutside(real.replace(/^(?:.*[\\/])?node_modules[\\/]/, ''));
  } catch {
    // `send` has the right answer for a path that is missing or malformed.
    return false;
  }
}

/** Serves a folder on a free port of the loopback address. `root` is a real path, with no link in it. */
export async function serveFolder(root: string): Promise<LocalServer> {
  const server = createServer((request, response) => {
    const [pathname = ''] = (request.url ?? '').split('?');
    // A site that has pointed its own name at this machine still gives that name.
    const isForUs = hosts.includes(request.headers.host ?? '');
    if (!isForUs || isLinkedAway(root, pathname)) response.writeHead(403).end();
    else if (request.method !== 'GET' && request.method !== 'HEAD') response.writeHead(405).end();
    else send(request, pathname, { root, dotfiles: 'ignore' }).pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const hosts = [`127.0.0.1:${port}`, `localhost:${port}`];
  return {
    origin: `http://${hosts[0]}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
