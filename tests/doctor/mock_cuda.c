// As much of the CUDA driver as `sundog doctor` asks. It has MOCK_GPUS, in islands of MOCK_ISLAND.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int setting(const char* name, int otherwise) {
  const char* value = getenv(name);
  return value == NULL ? otherwise : atoi(value);
}

int cuInit(unsigned flags) {
  (void)flags;
  sleep((unsigned)setting("MOCK_CUDA_SLEEP", 0));
  if (setting("MOCK_CUDA_CRASH", 0)) abort();
  return setting("MOCK_CUDA_ERROR", setting("MOCK_GPUS", 0) == 0 ? 100 : 0);
}

int cuDriverGetVersion(int* code) {
  *code = setting("MOCK_CUDA_CODE", 0);
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = setting("MOCK_GPUS", 0);
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  (void)device;
  snprintf(name, (size_t)size, "%s", getenv("MOCK_NAME") == NULL ? "Mock" : getenv("MOCK_NAME"));
  return 0;
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  (void)device;
  *bytes = (size_t)80 << 30;
  return 0;
}

// MOCK_ATTRIBUTE_20=3 changes the compute mode, and so on.
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  static const int kUsual[128] = {
      [1] = 1024,      [13] = 1980000, [16] = 132, [36] = 2500000, [37] = 5120,
      [38] = 50 << 20, [75] = 9,       [102] = 1,  [103] = 1};
  char name[32];
  snprintf(name, sizeof name, "MOCK_ATTRIBUTE_%d", attribute);
  *value = setting(name, attribute == 33 ? 0x18 + device : kUsual[attribute]);
  return 0;
}

int cuDeviceCanAccessPeer(int* can, int device, int peer) {
  const int island = setting("MOCK_ISLAND", 64);
  *can = device / island == peer / island;
  return 0;
}

int cuDeviceGetP2PAttribute(int* value, int attribute, int device, int peer) {
  (void)device, (void)peer;
  *value = attribute == 3 && setting("MOCK_ATOMICS", 1);
  return 0;
}
