// A preload for a process that takes turns with others. It keeps the time spent stopped out of performance.now().
const { openSync } = require('node:fs');
const koffi = require('koffi');

const [PROT_READ, MAP_SHARED] = [1, 1];
const mmap = koffi.load('libc.so.6').func('void* mmap(void*, size_t, int, int, int, long)');
const page = mmap(null, 8, PROT_READ, MAP_SHARED, openSync(process.env.BENCH_CLOCK, 'r'), 0);
const stoppedMs = new Float64Array(koffi.view(page, 8));
const realNow = performance.now.bind(performance);

performance.now = () => {
  for (;;) {
    const [before, now] = [stoppedMs[0], realNow()];
    // It may have been stopped between the two.
    if (before === stoppedMs[0]) return now - before;
  }
};
