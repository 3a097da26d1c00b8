// Making a communicator out of another: by a split, a shrink or growth.
#include <algorithm>
#include <bit>
#include <numeric>

#include "api/nccl/arguments.h"
#include "api/nccl/group.h"
#include "api/nccl/handles.h"
#include "base/bytes.h"

using namespace sundog;
using namespace sundog::nccl;

namespace {

using Shared = std::shared_ptr<Comm>;

Shared child_of(const Comm& parent, const ncclConfig_t* config) {
  return Comm::create(parent.context(), read_config(config, parent.config()));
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

// The new ranks know only the unique id, so all of them meet as in an init.
void grow(Comm& parent, std::uint64_t team_id, const bootstrap::UniqueId& own, int size,
          Comm& made) {
  const Comm::Abortable by_parent(parent);
  const Comm::Abortable by_child(made);
  World& world = *parent.world();
  const CallScope scope({.name = CallScope::current().name, .outlasts_revocation = true});
  for (const bootstrap::UniqueId& id : Team::without_gpu(world, team_id)->allgather(own)) {
    if (id.bytes != bootstrap::UniqueId().bytes) return made.connect(id, world.pe(), size);
  }
  fail(Cause::kArgument, "no rank has a unique id; pass one from ncclCommGetUniqueId on one rank");
}

}  // namespace

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* newcomm,
                           ncclConfig_t* config) {
  const char* const call = __func__;
  return record_group_error(with_communicator(call, comm, [&](const Shared& parent) {
    required(newcomm, "newcomm") = nullptr;
    const int rank = parent->connected_world().pe();
    const Shared made = color != NCCL_SPLIT_NOCOLOR ? child_of(*parent, config) : nullptr;
    const std::uint64_t id = parent->next_split_id();
    return submit_new(
        *newcomm, {call, rank, made, parent, [=] { split(*parent, id, color, key, made.get()); }});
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
    return submit_new(*newcomm, {call, world.pe(), made, parent, [=] {
                                   const Comm::Abortable by_parent(*parent);
                                   World& old = *parent->world();
                                   if (revokes && parent->order() != nullptr)
                                     parent->order()->synchronize();
                                   made->connect(old, survivors, [&] {
                                     return pass_unique_id(old, survivors, tag);
                                   });
                                 }});
  }));
}

ncclResult_t ncclCommGetUniqueId(ncclComm_t comm, ncclUniqueId* id) {
  return with_communicator(__func__, comm, [&](const Shared& parent) {
    ncclUniqueId& result = required(id, "id");
    parent->id_for_growth() = bootstrap::open_rendezvous(bootstrap::Reach::kNetworkIfAny,
                                                         parent->environment().settings, "rank");
    result = std::bit_cast<ncclUniqueId>(parent->id_for_growth());
    return ncclSuccess;
  });
}

ncclResult_t ncclCommGrow(ncclComm_t comm, int nranks, const ncclUniqueId* id, int rank,
                          ncclComm_t* newcomm, ncclConfig_t* config) {
  const char* const call = __func__;
  if (comm == nullptr) {
    return record_group_error(guarded(call, [&] {
      required(newcomm, "newcomm") = nullptr;
      check_rank(nranks, "the new rank", rank);
      const auto unique_id = std::bit_cast<bootstrap::UniqueId>(required(id, "id"));
      const Shared made = Comm::create(context_for({}), read_config(config));
      return submit_new(
          *newcomm, {call, rank, made, nullptr, [=] { made->connect(unique_id, rank, nranks); }});
    }));
  }
  return record_group_error(with_communicator(call, comm, [&](const Shared& parent) {
    required(newcomm, "newcomm") = nullptr;
    const World& world = parent->connected_world();
    if (nranks <= world.size() || rank != -1) {
      fail(Cause::kArgument,
           "{} ranks cannot grow to {} with this one as rank {}; pass more ranks, and -1 to keep "
           "its number",
           world.size(), nranks, rank);
    }
    const bootstrap::UniqueId kept = std::exchange(parent->id_for_growth(), {});
    const auto own = id != nullptr ? std::bit_cast<bootstrap::UniqueId>(*id) : kept;
    const Shared made = child_of(*parent, config);
    const std::uint64_t team_id = parent->next_split_id();
    return submit_new(*newcomm, {call, world.pe(), made, parent,
                                 [=] { grow(*parent, team_id, own, nranks, *made); }});
  }));
}

SUNDOG_PROFILED(ncclCommSplit);
SUNDOG_PROFILED(ncclCommShrink);
SUNDOG_PROFILED(ncclCommGetUniqueId);
SUNDOG_PROFILED(ncclCommGrow);
