// Making communicators, asking about them, and ending them.
#include <algorithm>
#include <bit>

#include "api/nccl/arguments.h"
#include "api/nccl/group.h"
#include "api/nccl/handles.h"
#include "bootstrap/fixed_address.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

// Each rank uses the first id, and the first ranks close the others' rendezvous.
ncclResult_t init(const char* call, ncclComm_t* comm, int size, int rank,
                  std::span<const ncclUniqueId> ids, const ncclConfig_t* config,
                  std::optional<int> device = {}) {
  return record_group_error(guarded(call, [&] {
    required(comm, "comm") = nullptr;
    if (rank < 0 || rank >= size) {
      fail(Cause::kArgument,
           "rank {} of {} is not possible; pass a rank from 0 up, and below the count", rank, size);
    }
    if (ids.empty() || std::ssize(ids) > size)
      fail(Cause::kArgument, "pass from 1 to {} unique ids", size);
    const auto unique_id = std::bit_cast<bootstrap::UniqueId>(ids[0]);
    const auto made = Comm::create(context_for(device), read_config(config), unique_id);
    const auto spare = rank > 0 && rank < std::ssize(ids) && !bootstrap::is_fixed(unique_id)
                           ? std::optional(std::bit_cast<bootstrap::UniqueId>(ids[rank]))
                           : std::nullopt;
    return submit_new(*comm, {call, rank, made, nullptr, [=] {
                                if (spare)
                                  bootstrap::allgather(*spare, 0, 1, {}, std::chrono::seconds(10),
                                                       "rank");
                                made->connect(unique_id, rank, size);
                              }});
  }));
}

}  // namespace

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return guarded(__func__, [&] {
    ncclUniqueId& result = required(id, "id");
    const Environment environment;
    // On the network whatever a launcher says: programs pass these ids from one job to another.
    result = std::bit_cast<ncclUniqueId>(
        environment.fixed_id ? *environment.fixed_id
                             : bootstrap::open_rendezvous(bootstrap::Reach::kNetworkIfAny,
                                                          environment.settings, "rank"));
    return ncclSuccess;
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId id, int rank) {
  return init(__func__, comm, nranks, rank, {&id, 1}, nullptr);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int nranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  return init(__func__, comm, nranks, rank, {&id, 1}, config);
}

ncclResult_t ncclCommInitRankScalable(ncclComm_t* comm, int nranks, int rank, int id_count,
                                      ncclUniqueId* ids, ncclConfig_t* config) {
  const std::size_t count = ids != nullptr && id_count > 0 ? id_count : 0;
  return init(__func__, comm, nranks, rank, {ids, count}, config);
}

ncclResult_t ncclCommInitAll(ncclComm_t* comms, int count, const int* devices) {
  const char* const call = __func__;
  return record_group_error(guarded(call, [&] {
    required(comms, "comms");
    if (count < 1) fail(Cause::kArgument, "the count is {}; pass 1 or more", count);
    const int gpus = cuda::count_gpus();
    for (int rank = 0; devices != nullptr && gpus > 0 && rank < count; rank++) {
      if (devices[rank] >= 0 && devices[rank] < gpus) continue;
      fail(Cause::kArgument, "there is no GPU {}; pass ordinals from 0 to {}, which may repeat",
           devices[rank], gpus - 1);
    }
    const auto id = std::bit_cast<ncclUniqueId>(
        bootstrap::open_rendezvous(bootstrap::Reach::kNode, Environment().settings, "rank"));
    ncclGroupStart();
    for (int rank = 0; rank < count; rank++) {
      init(call, &comms[rank], count, rank, {&id, 1}, nullptr,
           devices != nullptr ? devices[rank] : rank % std::max(gpus, 1));
    }
    const ncclResult_t result = ncclGroupEnd();
    if (result == ncclSuccess || result == ncclInProgress) return result;
    for (int rank = 0; rank < count; rank++) retire(std::exchange(comms[rank], nullptr));
    return result;
  }));
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return with_communicator(__func__, comm,
                           [](const Shared& communicator) { return communicator->quiesce(); });
}

// No peer needs this rank once its kernels have ended: what they still read stays mapped for them.
ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    if (communicator->status() == ncclInProgress) communicator->idle_world();  // says so
    retire(comm);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return guarded(__func__, [&] {
    find(comm)->abandon();
    retire_aborted(comm);
    return ncclSuccess;
  });
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    if (flags != NCCL_REVOKE_DEFAULT) fail(Cause::kArgument, "the flags are {}; pass 0", flags);
    communicator->revoke();
    return communicator->quiesce();
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    required(error, "error") = communicator->status();
    return ncclSuccess;
  });
}

ncclResult_t ncclCommCount(ncclComm_t comm, int* count) {
  return query(__func__, comm, count, [](const World& world) { return world.size(); });
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return query(__func__, comm, rank, [](const World& world) { return world.pe(); });
}

// -1 where there is no GPU.
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) {
  return query(__func__, comm, device, [](const World& world) {
    return world.gpu() != nullptr ? world.gpu()->device() : -1;
  });
}

SUNDOG_PROFILED(ncclGetUniqueId);
SUNDOG_PROFILED(ncclCommInitRank);
SUNDOG_PROFILED(ncclCommInitRankConfig);
SUNDOG_PROFILED(ncclCommInitRankScalable);
SUNDOG_PROFILED(ncclCommInitAll);
SUNDOG_PROFILED(ncclCommFinalize);
SUNDOG_PROFILED(ncclCommDestroy);
SUNDOG_PROFILED(ncclCommAbort);
SUNDOG_PROFILED(ncclCommRevoke);
SUNDOG_PROFILED(ncclCommGetAsyncError);
SUNDOG_PROFILED(ncclCommCount);
SUNDOG_PROFILED(ncclCommUserRank);
SUNDOG_PROFILED(ncclCommCuDevice);
