#include "runtime/noticeboard.h"

#include <atomic>

#include "base/error.h"
#include "sundog/arch/wait.h"

namespace sundog::runtime {

struct Noticeboard::Notice {
  std::atomic<std::uint64_t> id;  // stored last, so it publishes the rest
  int size;
  int rank;
};

Noticeboard::Noticeboard(World& world)
    : world_(world), segment_(world.host_memory().reserve(world.team(), sizeof(Notice))) {}

Noticeboard::Notice& Noticeboard::notice_of(int pe) const {
  return *reinterpret_cast<Notice*>(segment_->slot(pe));
}

std::unique_ptr<Team> Noticeboard::assemble(std::uint64_t id, int size, int rank) {
  if (size < 1 || size > world_.size() || rank < 0 || rank >= size) {
    fail(
        Cause::kArgument,
        "index {} in a team of {} is not possible; pass a size from 1 to {}, and an index below it",
        rank, size, world_.size());
  }
  const std::lock_guard lock(mutex_);
  Notice& mine = notice_of(world_.pe());
  mine.size = size;
  mine.rank = rank;
  mine.id = id;
  auto team = std::make_unique<Team>(world_, await_members(id, size), id);
  team->synchronize();  // all have read the notices
  mine.id = 0;
  team->synchronize();  // none is left to mislead another use of the id
  return team;
}

std::vector<int> Noticeboard::await_members(std::uint64_t id, int size) const {
  std::vector<int> members(size, -1);
  int found = 0;
  arch::wait(world_.cpu(), arch::kAnyPe, [&] {
    for (int pe = 0; pe < world_.size(); pe++) {
      const Notice& notice = notice_of(pe);
      if (notice.id != id) continue;
      if (notice.size != size) {
        fail(Cause::kUsage,
             "the team's size is {} here but {} on PE {}; every member must pass the same", size,
             notice.size, pe);
      }
      int& member = members[notice.rank];
      if (member >= 0 && member != pe) {
        fail(Cause::kUsage, "PEs {} and {} both pass index {}; give each member its own", member,
             pe, notice.rank);
      }
      found += member < 0 ? 1 : 0;
      member = pe;
    }
    return found == size;
  });
  return members;
}

}  // namespace sundog::runtime
