import { MIB } from '../core/units.js';
import { attempt } from './attempt.js';
import type { Koffi } from './koffi.js';

export interface MallocState {
  inUseBytes: number;
  /** Freed, and not given back to the system. */
  keptBytes: number;
  /** Large blocks, each in pages of its own. */
  mappedBlocks: number;
}

const FIELDS = 'arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost'.split(' ');

/** glibc's own account of malloc, or null where there is none: before glibc 2.33, on musl, macOS and Windows. */
export function openMallinfo(koffi: Koffi): (() => MallocState) | null {
  if (process.platform !== 'linux') return null;
  return attempt(() => {
    const struct = koffi.struct(Object.fromEntries(FIELDS.map((field) => [field, 'size_t'])));
    const mallinfo2 = koffi.load('libc.so.6').func('mallinfo2', struct, []);
    const read = (): MallocState => {
      const { uordblks, hblkhd, fordblks, hblks } = mallinfo2();
      return {
        inUseBytes: Number(uordblks) + Number(hblkhd),
        keptBytes: Number(fordblks),
        mappedBlocks: Number(hblks),
      };
    };
    // Node alone takes more than this, unless jemalloc or tcmalloc has replaced glibc's malloc.
    return read().inUseBytes > MIB ? read : null;
  });
}

/** Call this only in a process whose malloc is glibc's. */
export function trimMalloc(koffi: Koffi): void {
  koffi.load('libc.so.6').func('malloc_trim', 'int', ['size_t'])(0);
}
