// A make-believe NVIDIA card, for a real CUDA build of TensorFlow to run on. Its memory is the host's and its kernels do
// nothing, so values are garbage. Placement, the pool, layout copies, autotuning and errors are TensorFlow's own code.
// docs/gpu.md lists the CARD_* variables. scripts/test-tools/stand-in-card.mjs builds it, and makes every function that
// is not written here succeed and do nothing.
//
// A function names only the leading parameters that it uses, which the x86-64 calling convention allows.
#pragma once
#include <stddef.h>

#define CARD_NAME "Stand-in card"
#define MIB ((size_t)1 << 20)

// The driver's and the runtime's codes agree for these.
enum { SUCCESS = 0, OUT_OF_MEMORY = 2, DEVICE_UNAVAILABLE = 46, NO_DEVICE = 100 };

// What the card says of itself: an Ampere card, of compute capability 8.6 unless CARD_CAPABILITY says otherwise.
enum {
  THREADS_PER_BLOCK = 1024,
  THREADS_PER_MULTIPROCESSOR = 1536,
  MULTIPROCESSORS = 46,
  WARP_SIZE = 32,
  REGISTERS = 65536,
  SHARED_BYTES_PER_BLOCK = 49152,
  BLOCK_DEPTH = 64,
  GRID_WIDTH = 2147483647,
  GRID_HEIGHT = 65535,
};

long setting(const char *variable, long otherwise);
int card_count(void);
int capability_major(void);
int capability_minor(void);

size_t total_bytes(void);
size_t others_bytes(void);
// This process's context and its blocks. 0 until it has taken the card.
size_t own_bytes(int card);
size_t free_bytes(int card);

// Each returns one of the codes above.
int take_card(int card);
int allocate_block(int card, void **block, size_t bytes);
int free_block(void *block);

// Gives a stream, an event or a descriptor a value that no other has.
int make_handle(void **handle);

// The card whose context is current on this thread.
int current_card(void);

static inline int answer(int *into, int value) {
  *into = value;
  return SUCCESS;
}
