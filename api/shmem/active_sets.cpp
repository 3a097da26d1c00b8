#include "api/shmem/active_sets.h"

#include <algorithm>

#include "base/error.h"
#include "sundog/arch/wait.h"

namespace sundog::openshmem {
namespace {

// Sets the ids of these teams apart from those that splits derive.
constexpr std::uint64_t kIdRoot = 0xac71'7e5e'7000'0000;

// The stride of one PE means nothing, and programs pass anything.
ActiveSet normalised(ActiveSet set) {
  if (set.size == 1) set.log_stride = 0;
  return set;
}

}  // namespace

ActiveSets::Lease ActiveSets::team_of(ActiveSet set) {
  set = normalised(set);
  if (set == ActiveSet{0, 0, job_.world().size()}) return Lease(shmem::kWorld);
  return Lease(handle_of(set, entry_of(set)));
}

// Whichever thread finds the team idle makes the next agreement, which may be on another's call.
ActiveSets::Lease ActiveSets::team_of(ActiveSet set, std::uint64_t tag) {
  set = normalised(set);
  Entry& entry = entry_of(set);
  std::unique_lock lock(entry.mutex);
  entry.waiting.push_back(tag);
  for (;;) {
    entry.changed.wait(lock, [&] { return !entry.is_busy || entry.agreed == tag; });
    if (entry.agreed == tag) break;
    entry.is_busy = true;
    lock.unlock();
    const Team& team = job_.teams().at(handle_of(set, entry));
    std::optional<std::uint64_t> common;
    arch::wait(job_.world().cpu(), arch::kAnyPe,
               [&] { return (common = find_common_tag(team, entry)).has_value(); });
    lock.lock();
    entry.agreed = common;
    entry.changed.notify_all();
  }
  entry.agreed.reset();
  entry.waiting.erase(std::ranges::find(entry.waiting, tag));
  return Lease(handle_of(set, entry), &entry);
}

void ActiveSets::release(Entry& entry) {
  const std::lock_guard lock(entry.mutex);
  entry.is_busy = false;
  entry.changed.notify_all();
}

// Collective. The oldest call of the first member that all the others wait in too.
std::optional<std::uint64_t> ActiveSets::find_common_tag(const Team& team, Entry& entry) {
  std::unique_lock lock(entry.mutex);
  const std::vector<std::uint64_t> mine = entry.waiting;
  lock.unlock();

  // Mostly the oldest is the same everywhere, and one exchange shows that.
  struct Offer {
    std::uint64_t oldest;
    std::size_t count;
  };
  const std::vector<Offer> offers = team.allgather(Offer{mine.front(), mine.size()});
  if (std::ranges::count(offers, mine.front(), &Offer::oldest) == team.size()) return mine.front();
  for (std::size_t i = 0; i < offers.front().count; i++) {
    const std::uint64_t proposed = team.allgather(i < mine.size() ? mine[i] : 0).front();
    if (team.all(std::ranges::count(mine, proposed) != 0)) return proposed;
  }
  return std::nullopt;
}

ActiveSets::Entry& ActiveSets::entry_of(const ActiveSet& set) {
  const std::lock_guard lock(mutex_);
  return entries_[set];
}

int ActiveSets::handle_of(const ActiveSet& set, Entry& entry) {
  if (entry.team) return *entry.team;
  const std::vector<int> members = members_of(set);
  std::uint64_t id = kIdRoot;
  for (const int pe : members) id = hash_combine(id, pe);
  return entry.team.emplace(job_.teams().convene(id, members));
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
  std::vector<int> members = shmem::progression(set.start, 1 << set.log_stride, set.size);
  if (!std::ranges::binary_search(members, world.pe())) {
    fail(Cause::kUsage, "{} leave out this PE; call only on the members of an active set", words);
  }
  return members;
}

}  // namespace sundog::openshmem
