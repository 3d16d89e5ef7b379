// CUDA's driver API: libcuda.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "card.h"

// A context is its card's number plus this, since null means none.
#define FIRST_CONTEXT 0x100

static __thread intptr_t current_context;

int current_card(void) { return current_context ? current_context - FIRST_CONTEXT : 0; }

int cuInit(void) {
  // A card that is newer than TensorFlow's kernels has them compiled first, which takes long.
  usleep(1000 * setting("CARD_START_MS", 0));
  return card_count() > 0 ? SUCCESS : NO_DEVICE;
}

int cuDriverGetVersion(int *version) { return answer(version, 12020); }
int cuDeviceGetCount(int *count) { return answer(count, card_count()); }
int cuDeviceGet(int *card, int ordinal) { return answer(card, ordinal); }
int cuDeviceCanAccessPeer(int *can) { return answer(can, 0); }
int cuFuncGetAttribute(int *value) { return answer(value, 0); }
int cuCtxGetDevice(int *card) { return answer(card, current_card()); }

int cuDeviceComputeCapability(int *major, int *minor) {
  *minor = capability_minor();
  return answer(major, capability_major());
}

int cuDeviceGetName(char *name, int length) {
  snprintf(name, length, CARD_NAME);
  return SUCCESS;
}

int cuDeviceGetPCIBusId(char *id, int length, int card) {
  snprintf(id, length, "0000:%02d:00.0", card + 1);
  return SUCCESS;
}

// Every digit is the card's number, counted from 1. nvml.c spells the same.
int cuDeviceGetUuid_v2(char *uuid, int card) {
  memset(uuid, 0x11 * (card + 1), 16);
  return SUCCESS;
}

// As numbered in CUdevice_attribute.
int cuDeviceGetAttribute(int *value, int attribute) {
  const int attributes[] = {
      [1] = THREADS_PER_BLOCK,
      [2] = THREADS_PER_BLOCK,  // a block's width
      [3] = THREADS_PER_BLOCK,  // its height
      [4] = BLOCK_DEPTH,
      [5] = GRID_WIDTH,
      [6] = GRID_HEIGHT,
      [7] = GRID_HEIGHT,  // its depth
      [8] = SHARED_BYTES_PER_BLOCK,
      [10] = WARP_SIZE,
      [12] = REGISTERS,  // of a block
      [13] = 1700000,    // the clock, in kHz
      [16] = MULTIPROCESSORS,
      [36] = 7000000,  // the memory's clock, in kHz
      [37] = 256,      // the memory bus, in bits
      [39] = THREADS_PER_MULTIPROCESSOR,
      [75] = capability_major(),
      [76] = capability_minor(),
      [81] = 102400,     // shared bytes of a multiprocessor
      [82] = REGISTERS,  // of a multiprocessor
  };
  return answer(value, attribute < (int)(sizeof attributes / sizeof *attributes) ? attributes[attribute] : 0);
}

int cuGetErrorName(int code, const char **name) {
  *name = code == OUT_OF_MEMORY        ? "CUDA_ERROR_OUT_OF_MEMORY"
          : code == NO_DEVICE          ? "CUDA_ERROR_NO_DEVICE"
          : code == DEVICE_UNAVAILABLE ? "CUDA_ERROR_DEVICE_UNAVAILABLE"
                                       : "CUDA_ERROR_UNKNOWN";
  return SUCCESS;
}

int cuGetErrorString(int code, const char **text) { return cuGetErrorName(code, text); }

// Contexts

int cuDevicePrimaryCtxGetState(int card, int *flags, int *is_active) {
  *flags = 0;
  return answer(is_active, own_bytes(card) > 0);
}

int cuDevicePrimaryCtxRetain(intptr_t *context, int card) {
  *context = FIRST_CONTEXT + card;
  return take_card(card);
}

int cuCtxGetCurrent(intptr_t *context) {
  *context = current_context;
  return SUCCESS;
}

int cuCtxSetCurrent(intptr_t context) {
  current_context = context;
  return SUCCESS;
}

// Memory

int cuDeviceTotalMem_v2(size_t *total) {
  *total = total_bytes();
  return SUCCESS;
}

int cuMemGetInfo_v2(size_t *free, size_t *total) {
  *free = free_bytes(current_card());
  return cuDeviceTotalMem_v2(total);
}

int cuMemAlloc_v2(void **block, size_t bytes) { return allocate_block(current_card(), block, bytes); }
int cuMemFree_v2(void *block) { return free_block(block); }

int cuMemHostAlloc(void **block, size_t bytes) { return posix_memalign(block, 4096, bytes) ? OUT_OF_MEMORY : SUCCESS; }

int cuMemFreeHost(void *block) {
  free(block);
  return SUCCESS;
}

// Only single numbers are carried, since some kernels read a setting back. Anything larger reads as zeros, which pass
// for the indices that tfjs-node checks.
int cuMemcpyHtoD_v2(void *to, void *from, size_t bytes) {
  if (bytes <= sizeof(double)) memcpy(to, from, bytes);
  return SUCCESS;
}

int cuMemcpyDtoH_v2(void *to, void *from, size_t bytes) {
  memset(to, 0, bytes);
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes) { return cuMemcpyHtoD_v2(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes) { return cuMemcpyHtoD_v2(to, from, bytes); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes) { return cuMemcpyDtoH_v2(to, from, bytes); }

// Streams, events and modules. All work is over as soon as it is queued.

int cuStreamCreate(void **stream) { return make_handle(stream); }
int cuStreamCreateWithPriority(void **stream) { return make_handle(stream); }
int cuEventCreate(void **event) { return make_handle(event); }
int cuModuleLoadData(void **module) { return make_handle(module); }
int cuModuleLoadDataEx(void **module) { return make_handle(module); }
int cuModuleLoadFatBinary(void **module) { return make_handle(module); }
int cuModuleGetFunction(void **function) { return make_handle(function); }

// Every kernel is as fast as any other, so autotuning keeps the first algorithm that works.
int cuEventElapsedTime(float *milliseconds) {
  *milliseconds = 1;
  return SUCCESS;
}

int cuStreamAddCallback(void *stream, void (*callback)(void *stream, int status, void *data), void *data) {
  callback(stream, SUCCESS, data);
  return SUCCESS;
}
