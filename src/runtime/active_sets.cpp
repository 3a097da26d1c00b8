#include "runtime/active_sets.h"

#include <algorithm>

#include "base/error.h"

namespace sundog::runtime {
namespace {

// Sets the ids of these teams apart from those that splits derive.
constexpr std::uint64_t kIdRoot = 0xac71'7e5e'7000'0000;

}  // namespace

int ActiveSets::team_of(ActiveSet set) {
  if (set.size == 1) set.log_stride = 0;  // it means nothing, and programs pass anything
  if (set == ActiveSet{0, 0, job_.world().size()}) return shmem::kWorld;
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = teams_.find(set); known != teams_.end()) return known->second;
  }
  const std::vector<int> members = members_of(set);
  std::uint64_t id = derive(kIdRoot, set.channel);
  for (const int pe : members) id = derive(id, pe);
  // Not under the lock: this waits for peers, which may first need another thread's set.
  const int team = job_.teams().convene(id, members);
  const std::lock_guard lock(mutex_);
  teams_.emplace(set, team);
  return team;
}

std::vector<int> ActiveSets::members_of(const ActiveSet& set) const {
  const World& world = job_.world();
  const std::string words = fmt::format("PE_start {}, logPE_stride {} and PE_size {}", set.start,
                                        set.log_stride, set.size);
  if (set.start < 0 || set.size < 1 || set.log_stride < 0 || set.log_stride > 30 ||
      set.start + (std::int64_t{set.size - 1} << set.log_stride) >= world.size()) {
    fail(Cause::kArgument, "{} are not an active set; pick one or more PEs from 0 to {}", words,
         world.size() - 1);
  }
  std::vector<int> members = progression(set.start, 1 << set.log_stride, set.size);
  if (!std::ranges::binary_search(members, world.pe())) {
    fail(Cause::kUsage, "{} leave out this PE; call only on the members of an active set", words);
  }
  return members;
}

}  // namespace sundog::runtime
