// An NCCL or an NVSHMEM. Whoever loads it leaves a mark in $MOCK/loaded.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef BANNER
const char* banner(void) { return BANNER; }
#endif

__attribute__((constructor)) static void mark(void) {
  const char* folder = getenv("MOCK");
  if (folder == NULL || chdir(folder) != 0) return;
  FILE* file = fopen("loaded", "w");
  if (file != NULL) fclose(file);
}

int ncclGetVersion(int* code) {
  const char* answer = getenv("MOCK_NCCL_CODE");
  if (answer == NULL) abort();
  *code = atoi(answer);
  return 0;
}

int ncclAllReduce(void) { return 0; }

#ifdef NEW
int ncclCommRegister(void) { return 0; }
#endif
