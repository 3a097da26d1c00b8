#include "bench/pe/session.h"

#include <nvshmem.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "host/host_memory.h"

namespace sundog::bench {
namespace {

template <class T>
T* symmetric_zeros(std::size_t bytes) {
  void* memory = nvshmem_calloc(1, bytes);
  if (memory != nullptr) return static_cast<T*>(memory);
  fail(Cause::kSystem, "there is no room for {} on each PE; lower -e", format_bytes(bytes));
}

// The heap knows nothing of the notebook, and Linux would grant that and later kill a PE for it.
std::size_t if_host_has_room(const Processor& processor, std::size_t bytes) {
  const int buffers = processor.is_gpu() ? 1 : 3;
  const int pes = nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE);
  const std::size_t most = host::HostMemory().capacity(pes) / buffers;
  if (bytes <= most) return bytes;
  fail(Cause::kSystem, "this host has no room for {} x {} on each of {} PEs; lower -e to under {}",
       buffers, format_bytes(bytes), pes, format_bytes(most));
}

}  // namespace

void check(ncclResult_t result) {
  if (result != ncclSuccess) fail(Cause::kSystem, "{}", ncclGetLastError(nullptr));
}

Session::Session(const Processor& its_processor, std::size_t bytes)
    : processor(its_processor),
      pe(nvshmem_my_pe()),
      pes(nvshmem_n_pes()),
      capacity(if_host_has_room(processor, std::max(bytes, sizeof(ncclUniqueId)))),
      source(symmetric_zeros<float>(capacity)),
      dest(symmetric_zeros<float>(capacity)),
      signals(symmetric_zeros<std::uint64_t>(2 * sizeof *signals)),
      notebook(processor.host_memory(capacity, /*is_pinned=*/false)) {
  ncclUniqueId id{};
  if (pe == 0) check(ncclGetUniqueId(&id));
  processor.start_copy(source, &id, sizeof id);
  nvshmemx_broadcastmem_on_stream(NVSHMEM_TEAM_WORLD, dest, source, sizeof id, 0,
                                  processor.stream());
  processor.finish();
  processor.start_copy(&id, dest, sizeof id);
  processor.finish();
  check(ncclCommInitRank(&comm, pes, id, pe));
}

// Not a destructor, since a PE that has failed must not wait for the others.
void Session::close() {
  check(ncclCommDestroy(comm));
  for (void* memory : std::initializer_list<void*>{signals, dest, source}) nvshmem_free(memory);
}

double Session::combine(double mine, ncclRedOp_t op) const {
  double all = 0;
  check(ncclAllReduce(&mine, &all, 1, ncclDouble, op, comm, nullptr));
  return all;
}

}  // namespace sundog::bench
