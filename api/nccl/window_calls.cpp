// Making windows, pointers into them, and the one-sided calls.
#include "api/nccl/arguments.h"
#include "api/nccl/group.h"
#include "api/nccl/handles.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

int signal_of(const Comm& communicator, int index, int context) {
  const Comm::Config& config = communicator.config();
  if (context < 0 || context >= config.contexts || index < 0 || index >= config.signals) {
    fail(Cause::kArgument,
         "there is no signal {} of context {}, as the communicator has numRmaSig {} and numRmaCtx "
         "{}; raise those in its configuration",
         index, context, config.signals, config.contexts);
  }
  return context * config.signals + index;
}

void check_flags(unsigned flags) {
  if (flags != 0) fail(Cause::kArgument, "the flags are {}; pass 0", flags);
}

void check_range(const Window& window, int rank, std::size_t offset, std::size_t bytes) {
  const std::size_t room = window.bytes_on(rank);
  if (bytes <= room && offset <= room - bytes) return;
  fail(Cause::kArgument,
       "{} bytes at offset {} do not lie in the window of rank {}, which has {}; register a larger "
       "one, or pass a smaller offset or count",
       bytes, offset, rank, room);
}

// The signals lie on the GPU if there is one, wherever the data does.
ncclResult_t submit_call(const char* name, const Shared& communicator, OneSidedCall call,
                         cudaStream_t stream) {
  const World& world = *communicator->world();
  return submit(Operation{
      name, {communicator, communicator->connected()}, place(world, {}, stream), std::move(call)});
}

// `rank_of` gives the rank that is meant, or -1 for one that loads and stores cannot reach.
template <class RankOf>
ncclResult_t find_pointer(const char* call, ncclWindow_t handle, std::size_t offset, void** pointer,
                          RankOf rank_of) {
  return guarded(call, [&] {
    required(pointer, "outPtr") = nullptr;
    const Windows::Entry entry = Windows::find_any(handle);
    if (entry.window->segment() == nullptr) {
      fail(Cause::kUsage,
           "the window is in host memory, which peers do not map; use ncclPutSignal on it");
    }
    const int rank = rank_of(entry);
    if (rank < 0) return ncclSuccess;
    check_range(*entry.window, rank, offset, 0);
    *pointer = entry.window->mapped(rank) + offset;
    return ncclSuccess;
  });
}

int nobody(const Windows::Entry& /*entry*/) { return -1; }

}  // namespace

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void* buff, size_t size, ncclWindow_t* win,
                                    int flags) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    required(win, "win") = nullptr;
    communicator->usable_world();
    const Windows::Reservation handle = communicator->windows().reserve();
    *win = handle.get();
    const ncclResult_t result = submit_change(call, communicator, [=] {
      communicator->windows().open(handle.get(), buff, size,
                                   (flags & NCCL_WIN_COLL_SYMMETRIC) != 0);
    });
    if (result != ncclSuccess && result != ncclInProgress) *win = nullptr;
    return result;
  }));
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    if (win == nullptr) return ncclSuccess;
    communicator->idle_world();
    communicator->windows().close(win);
    return ncclSuccess;
  });
}

ncclResult_t ncclWinGetUserPtr(ncclComm_t comm, ncclWindow_t win, void** pointer) {
  return with_communicator(__func__, comm, [&](const Shared& communicator) {
    required(pointer, "outUserPtr") = communicator->windows().find(win)->buffer();
    return ncclSuccess;
  });
}

ncclResult_t ncclGetLsaDevicePointer(ncclWindow_t win, size_t offset, int lsa_rank,
                                     void** pointer) {
  return find_pointer(__func__, win, offset, pointer, [&](const Windows::Entry& entry) {
    check_rank(entry.lsa_team.nRanks, "LSA rank", lsa_rank);
    return entry.rank - entry.lsa_team.rank + lsa_rank;
  });
}

ncclResult_t ncclGetPeerDevicePointer(ncclWindow_t win, size_t offset, int peer, void** pointer) {
  return find_pointer(__func__, win, offset, pointer, [&](const Windows::Entry& entry) {
    check_rank(entry.window->ranks(), "peer", peer);
    return peer / entry.lsa_team.nRanks == entry.rank / entry.lsa_team.nRanks ? peer : -1;
  });
}

// Null is the API's way to say that there is no multimem.
ncclResult_t ncclGetLsaMultimemDevicePointer(ncclWindow_t win, size_t offset, void** pointer) {
  return find_pointer(__func__, win, offset, pointer, nobody);
}

ncclResult_t ncclGetMultimemDevicePointer(ncclWindow_t win, size_t offset,
                                          ncclMultimemHandle /*multimem*/, void** pointer) {
  return find_pointer(__func__, win, offset, pointer, nobody);
}

ncclResult_t ncclPutSignal(const void* source, size_t count, ncclDataType_t datatype, int peer,
                           ncclWindow_t win, size_t offset, int signal, int context, unsigned flags,
                           ncclComm_t comm, cudaStream_t stream) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    const World& world = communicator->usable_world();
    check_rank(world.size(), "peer", peer);
    check_flags(flags);
    const std::shared_ptr<const Window> window = communicator->windows().find(win);
    const std::size_t bytes = rma::bytes_of(count, arch::width_of(type_of(datatype)));
    check_range(*window, peer, offset, bytes);
    const auto* const data = static_cast<const char*>(source);
    if (bytes != 0) required(data, "localbuff");
    if (bytes != 0 && world.gpu() != nullptr &&
        world.gpu()->is_cuda_memory(source) != (window->segment() != nullptr)) {
      fail(Cause::kArgument,
           "only one of the window and `localbuff` at {} is CUDA's memory; use one kind for both",
           source);
    }
    return submit_call(
        call, communicator,
        {peer, signal_of(*communicator, signal, context), 0, window, offset, {data, bytes}},
        stream);
  }));
}

ncclResult_t ncclSignal(int peer, int signal, int context, unsigned flags, ncclComm_t comm,
                        cudaStream_t stream) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
    check_rank(communicator->usable_world().size(), "peer", peer);
    check_flags(flags);
    return submit_call(call, communicator, {peer, signal_of(*communicator, signal, context)},
                       stream);
  }));
}

ncclResult_t ncclWaitSignal(int count, ncclWaitSignalDesc_t* descriptors, ncclComm_t comm,
                            cudaStream_t stream) {
  const char* const call = __func__;
  ncclGroupStart();
  const ncclResult_t result =
      record_group_error(with_communicator(call, comm, [&](const Shared& communicator) {
        const World& world = communicator->usable_world();
        if (count < 1) fail(Cause::kArgument, "there are {} descriptors; pass 1 or more", count);
        for (const auto& wait : std::span(&required(descriptors, "signalDescs"), count)) {
          check_rank(world.size(), "peer", wait.peer);
          if (wait.opCnt < 1) fail(Cause::kArgument, "`opCnt` is {}; pass 1 or more", wait.opCnt);
          submit_call(call, communicator,
                      {wait.peer, signal_of(*communicator, wait.sigIdx, wait.ctx),
                       static_cast<unsigned>(wait.opCnt)},
                      stream);
        }
        return ncclSuccess;
      }));
  const ncclResult_t ended = ncclGroupEnd();
  return result != ncclSuccess ? result : ended;
}

SUNDOG_PROFILED(ncclCommWindowRegister);
SUNDOG_PROFILED(ncclCommWindowDeregister);
SUNDOG_PROFILED(ncclWinGetUserPtr);
SUNDOG_PROFILED(ncclGetLsaDevicePointer);
SUNDOG_PROFILED(ncclGetPeerDevicePointer);
SUNDOG_PROFILED(ncclGetLsaMultimemDevicePointer);
SUNDOG_PROFILED(ncclGetMultimemDevicePointer);
SUNDOG_PROFILED(ncclPutSignal);
SUNDOG_PROFILED(ncclSignal);
SUNDOG_PROFILED(ncclWaitSignal);
