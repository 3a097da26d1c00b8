// Preloaded, it spoils the last float of each allgather on host memory, as a faulty link would.
#include <nccl.h>

ncclResult_t ncclAllGather(const void* source, void* dest, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  int ranks = 0;
  ncclCommCount(comm, &ranks);
  const ncclResult_t result = pncclAllGather(source, dest, count, type, comm, stream);
  ((float*)dest)[ranks * count - 1] += 1;
  return result;
}
