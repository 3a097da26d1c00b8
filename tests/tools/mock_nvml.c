// As much of NVML as counts GPUs and tells how they are joined. Lists have a word for each GPU.
//
//   MOCK_GPUS        how many there are. GPU 2 is on bus 0x12; even ones share a switch with the
//   next. MOCK_GPU_CPUS    the CPU near each, as in "1 0" MOCK_GPU_MODELS  a number for each one's
//   model MOCK_NVLINKS     the two ends of each NVLink, where s is a switch, as in "01 01 2s"
//   MOCK_NVML        `fails` or `crashes`
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSuccess = 0, kNotSupported = 3, kDriverNotLoaded = 9 };

typedef struct {
  char legacy_text[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char text[32];
} PciInfo;

static const char* setting(const char* name) {
  const char* value = getenv(name);
  return value == NULL ? "" : value;
}

// The number for this GPU in a list, or -1.
static long entry(const char* name, intptr_t gpu) {
  char* rest = (char*)setting(name);
  long number = -1;
  for (; gpu >= 0; gpu--) number = *rest == '\0' ? -1 : strtol(rest, &rest, 10);
  return number;
}

// The far end of a GPU's link, or 0.
static char far_end(intptr_t gpu, unsigned link) {
  const char* links = setting("MOCK_NVLINKS");
  for (size_t at = 0; at + 1 < strlen(links); at += 3) {
    for (int end = 0; end < 2; end++) {
      if (links[at + end] == '0' + gpu && link-- == 0) return links[at + 1 - end];
    }
  }
  return 0;
}

int nvmlInit_v2(void) {
  if (strcmp(setting("MOCK_NVML"), "crashes") == 0) raise(SIGKILL);
  return strcmp(setting("MOCK_NVML"), "fails") == 0 ? kDriverNotLoaded : kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = (unsigned)atoi(setting("MOCK_GPUS"));
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t* gpu) {
  *gpu = index;
  return kSuccess;
}

int nvmlDeviceGetName(intptr_t gpu, char* name, unsigned length) {
  snprintf(name, length, "Mock %ld", entry("MOCK_GPU_MODELS", gpu) + 1);
  return kSuccess;
}

// Those of the CPU target's devices.
int nvmlDeviceGetUUID(intptr_t gpu, char* uuid, unsigned length) {
  snprintf(uuid, length, "GPU-6370752d-3%d00-0000-0000-000000000000", (int)gpu);
  return kSuccess;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, intptr_t* gpu) {
  *gpu = uuid[strlen("GPU-6370752d-3")] - '0';
  return kSuccess;
}

// Only an NVLink has atomics.
int nvmlDeviceGetP2PStatus(intptr_t one, intptr_t other, int capability, int* status) {
  enum { kAtomics = 3, kStatusNotSupported = 5 };
  *status = capability == kAtomics ? kStatusNotSupported : kSuccess;
  for (unsigned link = 0; far_end(one, link) != 0; link++) {
    if (far_end(one, link) == '0' + other) *status = kSuccess;
  }
  return kSuccess;
}

int nvmlDeviceGetMemoryInfo(intptr_t gpu, uint64_t* total_free_and_used) {
  (void)gpu;
  total_free_and_used[0] = total_free_and_used[1] = 80ULL << 30;
  total_free_and_used[2] = 0;
  return kSuccess;
}

int nvmlDeviceGetPciInfo_v3(intptr_t gpu, PciInfo* pci) {
  *pci = (PciInfo){.bus = 0x10 + gpu};
  return kSuccess;
}

int nvmlDeviceGetCudaComputeCapability(intptr_t gpu, int* major, int* minor) {
  (void)gpu;
  *major = 10;
  *minor = 0;
  return kSuccess;
}

int nvmlDeviceGetCpuAffinity(intptr_t gpu, unsigned words, unsigned long* cpus) {
  const long cpu = entry("MOCK_GPU_CPUS", gpu);
  if (cpu < 0 || cpu / 64 >= words) return kNotSupported;
  cpus[cpu / 64] = 1UL << cpu % 64;
  return kSuccess;
}

int nvmlDeviceGetTopologyCommonAncestor(intptr_t one, intptr_t other, int* level) {
  *level = one / 2 == other / 2 ? 10 : 50;
  return kSuccess;
}

int nvmlDeviceGetNvLinkState(intptr_t gpu, unsigned link, int* is_active) {
  *is_active = far_end(gpu, link) != 0;
  return kSuccess;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(intptr_t gpu, unsigned link, int* type) {
  *type = far_end(gpu, link) == 's' ? 2 : 0;
  return kSuccess;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(intptr_t gpu, unsigned link, PciInfo* pci) {
  const char end = far_end(gpu, link);
  return end == 's' ? kNotSupported : nvmlDeviceGetPciInfo_v3(end - '0', pci);
}
