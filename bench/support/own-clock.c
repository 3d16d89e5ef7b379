// Preloaded into a process that takes turns with others, to keep the time spent stopped out of its monotonic clock.
// It has to reach V8 too, which takes a program that allocates so slowly for an idle one, and collects far more often.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

static int (*realClock)(clockid_t, struct timespec *);
static volatile int64_t *stoppedNs;

static void openClock(void) {
  stoppedNs = mmap(NULL, sizeof *stoppedNs, PROT_READ, MAP_SHARED, open(getenv("BENCH_CLOCK"), O_RDONLY), 0);
  if (stoppedNs == MAP_FAILED) abort();
  realClock = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  if (!realClock) openClock();
  if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE) return realClock(clock, now);
  int64_t stopped;
  // It may be stopped between the two readings.
  do {
    stopped = *stoppedNs;
    realClock(CLOCK_MONOTONIC, now);
  } while (stopped != *stoppedNs);
  int64_t ns = (int64_t)now->tv_sec * NS_PER_SECOND + now->tv_nsec - stopped;
  now->tv_sec = ns / NS_PER_SECOND;
  now->tv_nsec = ns % NS_PER_SECOND;
  return 0;
}
