import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { renderLivePage } from '../../../reporters/html/live-page.js';
import { InputError, messageOf } from '../../core/input-error.js';
import type { WatchedRun } from '../../core/watch/watched-run.js';
import { readPageAssets } from '../output/page-assets.js';
import { isOwnHost } from './host-names.js';
import { METRICS_TYPE, renderMetrics } from './metrics.js';

export interface Listening {
  host: string;
  /** 0 takes a free one. */
  port: number;
  /** Other names by which the server may be reached. */
  allowedHosts: readonly string[];
}

interface Reply {
  status: number;
  headers?: Record<string, string>;
  body: string;
}

const HEADERS = {
  'Content-Type': 'text/plain; charset=utf-8',
  'Cache-Control': 'no-store',
  'X-Content-Type-Options': 'nosniff',
  'Content-Security-Policy': "frame-ancestors 'none'",
};

function refusal(status: number, why: string, headers?: Reply['headers']): Reply {
  return { status, headers, body: `${why}\n` };
}

function cannotListen({ host, port }: Listening, error: NodeJS.ErrnoException): InputError {
  if (error.code === 'EADDRINUSE') {
    return new InputError(`port ${port} of ${host} is taken. Choose another with --port, or a free one with --port 0`);
  }
  const isForeign = error.code === 'EADDRNOTAVAIL' || error.syscall === 'getaddrinfo';
  const cause = isForeign ? 'it is not an address of this machine' : messageOf(error);
  return new InputError(`cannot listen on port ${port} of ${host}: ${cause}`);
}

/** Serves the page and /metrics. Both are made from the run in memory: no request names a file, or changes anything. */
export class WatchServer {
  /** When an open page last asked for news, on `performance.now()`'s clock. */
  polledAtMs = -Infinity;
  readonly #server: Server;
  readonly #listening: Listening;
  readonly #currentRun: () => Promise<WatchedRun>;
  readonly #assets = readPageAssets();

  constructor(listening: Listening, currentRun: () => Promise<WatchedRun>) {
    this.#listening = listening;
    this.#currentRun = currentRun;
    this.#server = createServer(async (request, response) => {
      const { status, headers, body } = await this.#reply(request).catch((error) => refusal(500, messageOf(error)));
      response.writeHead(status, { ...HEADERS, ...headers }).end(body);
    });
  }

  /** Returns the page's address. Throws an InputError where it cannot listen. */
  async listen(): Promise<string> {
    await once(this.#server.listen(this.#listening.port, this.#listening.host), 'listening').catch((error) => {
      throw cannotListen(this.#listening, error);
    });
    const { address, family, port } = this.#server.address() as AddressInfo;
    const reachedAt = { '0.0.0.0': '127.0.0.1', '::': '::1' }[address] ?? address;
    return `http://${family === 'IPv6' ? `[${reachedAt}]` : reachedAt}:${port}/`;
  }

  get address(): string {
    return (this.#server.address() as AddressInfo | null)?.address ?? '';
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #reply({ method, url = '', headers }: IncomingMessage): Promise<Reply> {
    const { host, allowedHosts } = this.#listening;
    if (!isOwnHost(headers.host, this.address, [host, ...allowedHosts])) {
      return refusal(403, 'This server does not go by that host name. If it should, start it with --allow-host NAME.');
    }
    if (method !== 'GET' && method !== 'HEAD') return refusal(405, 'This server only reads.', { Allow: 'GET, HEAD' });
    const [route, query] = url.split('?', 2);
    if (route === '/metrics') {
      const body = await renderMetrics(await this.#currentRun());
      return { status: 200, headers: { 'Content-Type': METRICS_TYPE }, body };
    }
    if (route !== '/') return refusal(404, 'There is only the page at /, and /metrics.');

    const body = renderLivePage(await this.#currentRun(), new URLSearchParams(query).get('process'), this.#assets);
    const ETag = `"${createHash('sha256').update(body).digest('base64url')}"`;
    const known = headers['if-none-match'];
    if (known !== undefined) this.polledAtMs = performance.now();
    if (known === ETag) return { status: 304, headers: { ETag }, body: '' };
    return { status: 200, headers: { 'Content-Type': 'text/html; charset=utf-8', ETag }, body };
  }
}
