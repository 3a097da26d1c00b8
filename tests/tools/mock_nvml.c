// As much of NVML as counts GPUs. There are MOCK_GPUS of them.
#include <stdlib.h>

int nvmlInit_v2(void) { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  const char* gpus = getenv("MOCK_GPUS");
  *count = gpus == NULL ? 0 : (unsigned)atoi(gpus);
  return 0;
}
