// CUDA's runtime API: libcudart. Eigen and CUB use it to size their launches, and with them their scratch space.
#include "card.h"

int cuDeviceGetAttribute(int *value, int attribute);

static __thread int chosen_card;

// cudaDeviceProp, as CUDA 11.2 lays it out.
struct properties {
  char name[256];
  char identifiers[32];
  size_t total_bytes, shared_bytes_per_block;
  int registers_per_block, warp_size;
  size_t pitch;
  int threads_per_block, block_size[3], grid_size[3], clock;
  size_t constant_bytes;
  int major, minor;
  size_t texture_alignments[2];
  int overlaps_copies, multiprocessors;
  int texture_and_bus_limits[57];
  // Between releases the field has stood at both places.
  int threads_per_multiprocessor[2];
  int features[21];
};
_Static_assert(sizeof(struct properties) == 712, "the caller's struct has 712 bytes");

// cudaFuncAttributes
struct kernel_attributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int threads_per_block, registers, ptx_version, binary_version;
  int cache_settings[4];
};

int cudaRuntimeGetVersion(int *version) { return answer(version, 11020); }
int cudaDriverGetVersion(int *version) { return answer(version, 12020); }
int cudaGetDeviceCount(int *count) { return answer(count, card_count()); }
int cudaGetDevice(int *card) { return answer(card, chosen_card); }
int cudaSetDevice(int card) { return answer(&chosen_card, card); }
int cudaDeviceGetAttribute(int *value, int attribute) { return cuDeviceGetAttribute(value, attribute); }
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) { return answer(blocks, 1); }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) { return answer(blocks, 1); }
const char *cudaGetErrorString(void) { return "the stand-in card refused"; }

int cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
  *lowest = 0;
  return answer(highest, -5);
}

int cudaGetDeviceProperties(struct properties *properties) {
  *properties = (struct properties){
      .name = CARD_NAME,
      .total_bytes = total_bytes(),
      .shared_bytes_per_block = SHARED_BYTES_PER_BLOCK,
      .registers_per_block = REGISTERS,
      .warp_size = WARP_SIZE,
      .threads_per_block = THREADS_PER_BLOCK,
      .block_size = {THREADS_PER_BLOCK, THREADS_PER_BLOCK, BLOCK_DEPTH},
      .grid_size = {GRID_WIDTH, GRID_HEIGHT, GRID_HEIGHT},
      .major = capability_major(),
      .minor = capability_minor(),
      .multiprocessors = MULTIPROCESSORS,
      .threads_per_multiprocessor = {THREADS_PER_MULTIPROCESSOR, THREADS_PER_MULTIPROCESSOR},
  };
  return SUCCESS;
}

int cudaFuncGetAttributes(struct kernel_attributes *attributes) {
  *attributes = (struct kernel_attributes){
      .threads_per_block = THREADS_PER_BLOCK, .registers = 32, .ptx_version = 80, .binary_version = 80};
  return SUCCESS;
}

int cudaMalloc(void **block, size_t bytes) { return allocate_block(current_card(), block, bytes); }

// TensorFlow frees null to make the runtime take the card.
int cudaFree(void *block) { return block ? free_block(block) : take_card(chosen_card); }

// The code that nvcc writes around each kernel calls these two.

void **__cudaRegisterFatBinary(void) {
  static void *module[4];
  return module;
}

int __cudaPopCallConfiguration(int grid[3], int block[3], size_t *shared_bytes, void **stream) {
  for (int axis = 0; axis < 3; axis++) grid[axis] = block[axis] = 1;
  *shared_bytes = 0;
  *stream = NULL;
  return SUCCESS;
}
