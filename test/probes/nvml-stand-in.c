// Stands in for NVML, and for the three calls of CUDA that name a card. It is compiled against NVIDIA's own nvml.h, so
// its layouts, signatures and error codes are the real ones. Tests set the scene through the functions named stand_in_*.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdio.h>
#include <string.h>

#define MOST_CARDS 8
#define MOST_PROCESSES 200

struct nvmlDevice_st {
  char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
  char name[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
  nvmlMemory_t memory;
  nvmlReturn_t on_open, on_read;
  unsigned counts[2];
  nvmlProcessInfo_v2_t processes[2][MOST_PROCESSES];
};

static struct nvmlDevice_st cards[MOST_CARDS];
static unsigned card_count;
static nvmlReturn_t on_init;
static int cuda_order[MOST_CARDS];
static int cuda_count = -1;

static nvmlReturn_t error_named(const char *name) {
  if (strcmp(name, "no driver") == 0) return NVML_ERROR_DRIVER_NOT_LOADED;
  if (strcmp(name, "no permission") == 0) return NVML_ERROR_NO_PERMISSION;
  if (strcmp(name, "lost") == 0) return NVML_ERROR_GPU_IS_LOST;
  return NVML_SUCCESS;
}

void stand_in_reset(const char *init_error) {
  memset(cards, 0, sizeof cards);
  card_count = 0;
  cuda_count = -1;
  on_init = error_named(init_error);
}

void stand_in_add_card(const char *uuid, const char *name, unsigned long long total, unsigned long long used,
                       const char *open_error, const char *read_error) {
  struct nvmlDevice_st *card = &cards[card_count++];
  snprintf(card->uuid, sizeof card->uuid, "%s", uuid);
  snprintf(card->name, sizeof card->name, "%s", name);
  card->memory = (nvmlMemory_t){.total = total, .used = used, .free = total - used};
  card->on_open = error_named(open_error);
  card->on_read = error_named(read_error);
}

// On the card that was added last. Negative bytes are unavailable.
void stand_in_add_process(unsigned pid, long long bytes, int draws) {
  struct nvmlDevice_st *card = &cards[card_count - 1];
  nvmlProcessInfo_v2_t *process = &card->processes[draws][card->counts[draws]++];
  // The padding after the pid is not zero.
  memset(process, 0xff, sizeof *process);
  process->pid = pid;
  process->usedGpuMemory = bytes < 0 ? (unsigned long long)NVML_VALUE_NOT_AVAILABLE : (unsigned long long)bytes;
}

void stand_in_show_to_cuda(int card) {
  if (cuda_count < 0) cuda_count = 0;
  cuda_order[cuda_count++] = card;
}

static int is_mig(const struct nvmlDevice_st *card) { return strncmp(card->uuid, "MIG-", 4) == 0; }

nvmlReturn_t nvmlInit_v2(void) { return on_init; }

// MIG instances are not counted, and are added after the cards.
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
  for (*count = 0; *count < card_count && !is_mig(&cards[*count]);) ++*count;
  return NVML_SUCCESS;
}

static nvmlReturn_t open_card(unsigned index, nvmlDevice_t *device) {
  struct nvmlDevice_st *card = &cards[index];
  if (card->on_open == NVML_SUCCESS) memcpy(device, &card, sizeof card);
  return card->on_open;
}

static struct nvmlDevice_st *card_of(nvmlDevice_t device) {
  struct nvmlDevice_st *card;
  memcpy(&card, &device, sizeof card);
  return card;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
  return index < card_count ? open_card(index, device) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
  for (unsigned index = 0; index < card_count; index++) {
    if (strcmp(cards[index].uuid, uuid) == 0) return open_card(index, device);
  }
  return NVML_ERROR_NOT_FOUND;
}

static nvmlReturn_t copy_text(const char *text, char *into, unsigned length) {
  return (unsigned)snprintf(into, length, "%s", text) < length ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length) {
  return copy_text(card_of(device)->uuid, uuid, length);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length) {
  return copy_text(card_of(device)->name, name, length);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
  if (card_of(device)->on_read == NVML_SUCCESS) *memory = card_of(device)->memory;
  return card_of(device)->on_read;
}

static nvmlReturn_t list(struct nvmlDevice_st *card, int draws, unsigned *count, nvmlProcessInfo_v2_t *into) {
  if (card->on_read != NVML_SUCCESS) return card->on_read;
  unsigned room = *count;
  *count = card->counts[draws];
  if (room < *count) return NVML_ERROR_INSUFFICIENT_SIZE;
  memcpy(into, card->processes[draws], *count * sizeof *into);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v2_t *into) {
  return list(card_of(device), 0, count, into);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v2_t *into) {
  return list(card_of(device), 1, count, into);
}

enum { CUDA_NOT_INITIALIZED = 3 };

int cuDeviceGetCount(int *count) {
  if (cuda_count < 0) return CUDA_NOT_INITIALIZED;
  *count = cuda_count;
  return 0;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = cuda_order[ordinal];
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char *bytes, int device) {
  const char *digits = cards[device].uuid + strlen("GPU-");
  for (int at = 0; at < 16; at++, digits += 2) {
    if (*digits == '-') digits++;
    sscanf(digits, "%2hhx", &bytes[at]);
  }
  return 0;
}
