// The cards' settings and memory.
#define _GNU_SOURCE
#include "card.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_CARDS 8
#define MOST_BLOCKS 4096

static struct {
  int has_context;
  size_t allocated_bytes;
} cards[MOST_CARDS];

static struct block {
  void *start;
  size_t bytes;
  int card;
} blocks[MOST_BLOCKS];
static int block_count;
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;

long setting(const char *variable, long otherwise) {
  const char *text = getenv(variable);
  return text ? atol(text) : otherwise;
}

// Of the forms of CUDA_VISIBLE_DEVICES, only the two that hide every card are obeyed.
int card_count(void) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && (visible[0] == '\0' || visible[0] == '-') ? 0 : setting("CARD_COUNT", 1);
}

int capability_major(void) { return setting("CARD_CAPABILITY", 86) / 10; }
int capability_minor(void) { return setting("CARD_CAPABILITY", 86) % 10; }

size_t total_bytes(void) { return setting("CARD_MIB", 8192) * MIB; }
size_t others_bytes(void) { return setting("CARD_OTHERS_MIB", 0) * MIB; }

size_t own_bytes(int card) {
  return cards[card].has_context ? setting("CARD_CONTEXT_MIB", 600) * MIB + cards[card].allocated_bytes : 0;
}

size_t free_bytes(int card) {
  size_t used = others_bytes() + own_bytes(card);
  return used < total_bytes() ? total_bytes() - used : 0;
}

// In exclusive mode one process at a time may have a context. The lock goes when the process does.
static int is_free_of_other_contexts(void) {
  static int has_lock;
  const char *path = getenv("CARD_EXCLUSIVE_LOCK");
  if (!path || has_lock) return 1;
  int file = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  has_lock = flock(file, LOCK_EX | LOCK_NB) == 0;
  if (!has_lock) close(file);
  return has_lock;
}

int take_card(int card) {
  if (!is_free_of_other_contexts()) return DEVICE_UNAVAILABLE;
  cards[card].has_context = 1;
  return SUCCESS;
}

// Pages that nothing writes to cost nothing, so a card can be larger than the machine.
int allocate_block(int card, void **block, size_t bytes) {
  pthread_mutex_lock(&blocks_lock);
  void *start = MAP_FAILED;
  if (bytes <= free_bytes(card) && block_count < MOST_BLOCKS) {
    start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }
  if (start != MAP_FAILED) {
    blocks[block_count++] = (struct block){start, bytes, card};
    cards[card].allocated_bytes += bytes;
    *block = start;
  }
  pthread_mutex_unlock(&blocks_lock);
  return start == MAP_FAILED ? OUT_OF_MEMORY : SUCCESS;
}

int free_block(void *start) {
  pthread_mutex_lock(&blocks_lock);
  for (struct block *block = blocks; block < blocks + block_count; block++) {
    if (block->start != start) continue;
    munmap(start, block->bytes);
    cards[block->card].allocated_bytes -= block->bytes;
    *block = blocks[--block_count];
    break;
  }
  pthread_mutex_unlock(&blocks_lock);
  return SUCCESS;
}

int make_handle(void **handle) {
  static size_t last = 0x1000;
  *handle = (void *)__sync_add_and_fetch(&last, 16);
  return SUCCESS;
}
