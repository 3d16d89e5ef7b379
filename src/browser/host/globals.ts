// The parts of a browser's global object that are used here. Each is absent in some page or worker.

interface SyncRequest {
  status: number;
  responseText: string;
  open(method: string, url: string, isAsync: false): void;
  send(): void;
}

interface Globals extends EventTarget {
  location: { href: string; origin: string };
  origin: string;
  top?: unknown;
  document?: {
    createElement(name: 'a'): { href: string; download: string; click(): void };
  };
  navigator: { userAgent: string };
  XMLHttpRequest?: new () => SyncRequest;
  Worker?: { prototype: object };
}

export const globals = globalThis as unknown as Globals;
