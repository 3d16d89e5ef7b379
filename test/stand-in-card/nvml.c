// NVML, as a healthy driver answers. test/probes/nvml-stand-in.c has the unhealthy ones, and NVIDIA's own layouts.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "card.h"

#define NOT_FOUND 6
// A handle is its card's number plus this, since null means none.
#define FIRST_HANDLE 0x100
#define OTHER_PID 1

struct memory {
  size_t total, free, used;
};

struct process {
  unsigned pid;
  size_t bytes;
  unsigned instances[2];
};

// CUDA_VISIBLE_DEVICES hides nothing from NVML.
int nvmlDeviceGetCount_v2(int *count) {
  *count = setting("CARD_COUNT", 1);
  return SUCCESS;
}

int nvmlInit_v2(void) { return SUCCESS; }

int nvmlDeviceGetHandleByIndex_v2(int card, intptr_t *handle) {
  *handle = FIRST_HANDLE + card;
  return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, intptr_t *handle) {
  if (strncmp(uuid, "GPU-", 4) != 0) return NOT_FOUND;
  return nvmlDeviceGetHandleByIndex_v2(uuid[4] - '1', handle);
}

int nvmlDeviceGetUUID(intptr_t handle, char *uuid, unsigned length) {
  snprintf(uuid, length, "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
  for (char *digit = uuid; (digit = strchr(digit, 'x'));) *digit = '1' + (handle - FIRST_HANDLE);
  return SUCCESS;
}

int nvmlDeviceGetName(intptr_t handle, char *name, unsigned length) {
  snprintf(name, length, CARD_NAME);
  return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(intptr_t handle, int *major, int *minor) {
  *major = capability_major();
  *minor = capability_minor();
  return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(intptr_t handle, struct memory *memory) {
  size_t free = free_bytes(handle - FIRST_HANDLE);
  *memory = (struct memory){.total = total_bytes(), .free = free, .used = total_bytes() - free};
  return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(intptr_t handle, unsigned *count, struct process *processes) {
  size_t own = own_bytes(handle - FIRST_HANDLE);
  *count = 0;
  // So it is in a container.
  if (setting("CARD_HIDES_PIDS", 0)) return SUCCESS;
  if (own > 0) processes[(*count)++] = (struct process){.pid = getpid(), .bytes = own};
  if (others_bytes() > 0) processes[(*count)++] = (struct process){.pid = OTHER_PID, .bytes = others_bytes()};
  return SUCCESS;
}
