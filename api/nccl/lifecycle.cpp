// Making communicators, asking about them, and ending them.
#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "api/nccl/group.h"
#include "api/nccl/handles.h"
#include "base/bytes.h"
#include "bootstrap/fixed_address.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

// A configuration may be older or newer than ours, so this reads no further than its own size.
// What it leaves undefined is taken from `result`.
Comm::Config read_config(const ncclConfig_t* config, Comm::Config result = {}) {
  if (config == nullptr) return result;
  constexpr ncclConfig_t kFresh = NCCL_CONFIG_INITIALIZER;
  if (config->size < offsetof(ncclConfig_t, cgaClusterSize) || config->magic != kFresh.magic) {
    fail(Cause::kArgument,
         "the configuration is not initialised; begin with NCCL_CONFIG_INITIALIZER");
  }
  if (config->blocking != NCCL_CONFIG_UNDEF_INT) {
    if (config->blocking != 0 && config->blocking != 1) {
      fail(Cause::kArgument, "the configuration's `blocking` is {}; set it to 0 or 1",
           config->blocking);
    }
    result.blocks = config->blocking == 1;
  }
  if (config->size > offsetof(ncclConfig_t, maxCTAs) && config->maxCTAs != NCCL_CONFIG_UNDEF_INT) {
    if (config->maxCTAs < 1) {
      fail(Cause::kArgument, "the configuration's `maxCTAs` is {}; set it to 1 or more",
           config->maxCTAs);
    }
    result.max_blocks = config->maxCTAs;
  }
  return result;
}

// Gives out the new handle, and takes it back if its set-up fails before the call returns.
ncclResult_t make(ncclComm_t& handle, Setup setup) {
  if (setup.made) handle = add_handle(setup.made);
  const ncclResult_t result = submit(std::move(setup));
  if (result != ncclSuccess && result != ncclInProgress) retire(std::exchange(handle, nullptr));
  return result;
}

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
    const bool has_gpu = cuda::count_gpus() > 0;
    const cuda::Context context = !has_gpu ? nullptr
                                  : device ? cuda::context_of(*device)
                                           : cuda::chosen_context();
    const auto unique_id = std::bit_cast<bootstrap::UniqueId>(ids[0]);
    const auto made = Comm::create(context, read_config(config), unique_id);
    const auto spare = rank > 0 && rank < std::ssize(ids) && !bootstrap::is_fixed(unique_id)
                           ? std::optional(std::bit_cast<bootstrap::UniqueId>(ids[rank]))
                           : std::nullopt;
    return make(*comm, {call, rank, made, nullptr, [=] {
                          if (spare)
                            bootstrap::allgather(*spare, 0, 1, {}, std::chrono::seconds(10),
                                                 "rank");
                          made->connect(rank, size);
                        }});
  }));
}

Shared child_of(const Comm& parent, const ncclConfig_t* config) {
  return Comm::create(parent.context(), read_config(config, parent.config()));
}

// Unlike idle_world(), this allows a split of it to be pending, as in an open group.
const World& connected_world(const Comm& communicator) {
  return communicator.world() != nullptr ? *communicator.world() : communicator.idle_world();
}

bootstrap::UniqueId open_child_rendezvous(const World& parent) {
  return bootstrap::open_rendezvous(
      parent.domains().spans() ? bootstrap::Reach::kNetwork : bootstrap::Reach::kNode,
      child_settings(parent, parent.settings()), "rank");
}

// A revocation leaves the parent's own team out of step, so each split makes one for the purpose.
void split(Comm& parent, std::uint64_t id, int color, int key, Comm* made) {
  struct Wish {
    int color;
    int key;
    int rank;
  };
  World& world = *parent.world();
  const Comm::Abortable by_parent(parent);
  std::optional<Comm::Abortable> by_child;
  if (made != nullptr) by_child.emplace(*made);
  const CallScope scope({.name = CallScope::current().name, .outlasts_revocation = true});

  std::vector<int> members;
  bootstrap::UniqueId opened;
  bootstrap::UniqueId unique_id;
  try {
    const std::unique_ptr<Team> team = Team::without_gpu(world, id);
    std::vector<Wish> wishes = team->allgather(Wish{color, key, world.pe()});
    std::erase_if(wishes, [&](const Wish& wish) { return wish.color != color; });
    std::ranges::stable_sort(wishes, {}, &Wish::key);
    members.resize(wishes.size());
    std::ranges::transform(wishes, members.begin(), &Wish::rank);
    if (made != nullptr && members[0] == world.pe()) opened = open_child_rendezvous(world);
    unique_id = team->allgather(opened)[members[0]];
  } catch (const Error& error) {
    bootstrap::close_rendezvous(opened, error.what());
    std::vector<int> all(world.size());
    std::iota(all.begin(), all.end(), 0);
    blame_lost_rank(world, all, error);
  }
  if (made != nullptr) made->connect(world, members, [&] { return unique_id; });
}

// The parent's collectives need every rank, and it may have failed, so the unique id goes out
// of band.
bootstrap::UniqueId pass_unique_id(World& parent, const std::vector<int>& survivors,
                                   std::uint64_t tag) {
  if (parent.pe() != survivors[0]) {
    const std::string message =
        parent.out_of_band().receive_message(survivors[0], tag).value_or("");
    std::string_view bytes = message;
    const auto received = take<bootstrap::UniqueId>(bytes);
    if (!received) {
      fail(Cause::kPeer,
           "rank {} did not join the shrink in time; every rank that stays must pass the same list",
           survivors[0]);
    }
    return *received;
  }
  const bootstrap::UniqueId unique_id = open_child_rendezvous(parent);
  try {
    for (std::size_t i = 1; i < survivors.size(); i++) {
      parent.out_of_band().send_message(survivors[i], tag, encode(unique_id));
    }
  } catch (const Error& error) {
    bootstrap::close_rendezvous(unique_id, error.what());
    throw;
  }
  return unique_id;
}

template <class Query>
ncclResult_t query(const char* call, ncclComm_t comm, int* answer, Query of) {
  return with_communicator(call, comm, [&](const Shared& communicator) {
    required(answer, "result") = of(connected_world(*communicator));
    return ncclSuccess;
  });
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

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* newcomm,
                           ncclConfig_t* config) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& parent) {
    required(newcomm, "newcomm") = nullptr;
    const int rank = connected_world(*parent).pe();
    const Shared made = color != NCCL_SPLIT_NOCOLOR ? child_of(*parent, config) : nullptr;
    const std::uint64_t id = parent->next_split_id();
    return make(*newcomm,
                {call, rank, made, parent, [=] { split(*parent, id, color, key, made.get()); }});
  }));
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int* excluded, int excluded_count, ncclComm_t* newcomm,
                            ncclConfig_t* config, int flags) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& parent) {
    required(newcomm, "newcomm") = nullptr;
    World& world = parent->idle_world();
    if (excluded_count < 1)
      fail(Cause::kArgument, "{} ranks are excluded; list one or more", excluded_count);
    const std::set<int> gone(&required(excluded, "excluded"), excluded + excluded_count);
    std::uint64_t checksum = 0;
    for (const int rank : gone) {
      if (rank < 0 || rank >= world.size() || rank == world.pe()) {
        fail(Cause::kArgument,
             "rank {} cannot be excluded; list other ranks from 0 to {}, which do not make this "
             "call",
             rank, world.size() - 1);
      }
      checksum = hash_combine(checksum, rank);
    }
    std::vector<int> survivors;
    for (int rank = 0; rank < world.size(); rank++) {
      if (!gone.contains(rank)) survivors.push_back(rank);
    }
    const bool revokes = (flags & NCCL_SHRINK_ABORT) != 0;
    if (revokes) parent->revoke();
    const Shared made = child_of(*parent, config);
    const std::uint64_t tag = parent->next_shrink_tag(checksum);
    return make(*newcomm, {call, world.pe(), made, parent, [=] {
                             const Comm::Abortable by_parent(*parent);
                             World& old = *parent->world();
                             if (revokes && parent->order() != nullptr)
                               parent->order()->synchronize();
                             made->connect(old, survivors,
                                           [&] { return pass_unique_id(old, survivors, tag); });
                           }});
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
SUNDOG_PROFILED(ncclCommSplit);
SUNDOG_PROFILED(ncclCommShrink);
SUNDOG_PROFILED(ncclCommFinalize);
SUNDOG_PROFILED(ncclCommDestroy);
SUNDOG_PROFILED(ncclCommAbort);
SUNDOG_PROFILED(ncclCommRevoke);
SUNDOG_PROFILED(ncclCommGetAsyncError);
SUNDOG_PROFILED(ncclCommCount);
SUNDOG_PROFILED(ncclCommUserRank);
SUNDOG_PROFILED(ncclCommCuDevice);
