#include "shmem/team_rendezvous.h"

#include <bit>

#include "base/error.h"
#include "sundog/arch/wait.h"

namespace sundog::shmem {

// One word, so that it is read whole. Zeros are no notice.
struct alignas(8) TeamRendezvous::Notice {
  std::uint32_t id_hash;
  std::uint16_t size;
  std::uint16_t rank;
};

TeamRendezvous::TeamRendezvous(World& world)
    : world_(world),
      segment_(world.host_memory().reserve(world.team(), world.size() * sizeof(Notice))),
      boards_{segment_->slot(world.domains().slot_of(world.pe())), segment_->slot(0),
              segment_->stride(), segment_->stride()} {
  world.remote_access().add(boards_);
}

void TeamRendezvous::post(int home, Notice notice) const {
  const std::size_t offset = world_.pe() * sizeof notice;
  rma::Atomic swap{nullptr, sizeof notice, rma::Access::kUpdate, arch::Update::kSwap,
                   std::bit_cast<std::uint64_t>(notice)};
  if (!world_.domains().maps(home)) {
    world_.network()->fetch(home, {boards_.number, offset}, swap);
    return;
  }
  swap.word = segment_->slot(world_.domains().slot_of(home)) + offset;
  rma::perform(world_.cpu(), swap);
}

std::vector<TeamRendezvous::Notice> TeamRendezvous::read(int home) const {
  std::vector<Notice> notices(world_.size());
  if (!world_.domains().maps(home)) {
    world_.network()->get(home, notices.data(), {boards_.number, 0}, boards_.bytes,
                          shmem::kOnReturn);
    return notices;
  }
  const auto* word =
      reinterpret_cast<std::uint64_t*>(segment_->slot(world_.domains().slot_of(home)));
  for (Notice& notice : notices) {
    notice = std::bit_cast<Notice>(arch::load_relaxed(word++, arch::Cpu::scope));
  }
  return notices;
}

std::unique_ptr<Team> TeamRendezvous::assemble(std::uint64_t id, int size, int rank) {
  if (size < 1 || size > world_.size() || rank < 0 || rank >= size) {
    fail(
        Cause::kArgument,
        "index {} in a team of {} is not possible; pass a size from 1 to {}, and an index below it",
        rank, size, world_.size());
  }
  const std::lock_guard lock(mutex_);
  const int home = static_cast<int>(id % world_.size());
  const Notice mine{static_cast<std::uint32_t>(hash_combine(id, 0)),
                    static_cast<std::uint16_t>(size), static_cast<std::uint16_t>(rank)};
  post(home, mine);
  auto team = std::make_unique<Team>(world_, await_members(home, mine), id);
  team->synchronize();  // all have read the notices
  post(home, {});
  team->synchronize();  // none is left to mislead another use of the id
  return team;
}

std::vector<int> TeamRendezvous::await_members(int home, Notice mine) const {
  const int size = mine.size;
  std::vector<int> members(size, -1);
  int found = 0;
  arch::wait(world_.cpu(), arch::kAnyPe, [&] {
    const std::vector<Notice> notices = read(home);
    for (int pe = 0; pe < world_.size(); pe++) {
      const Notice& notice = notices[pe];
      if (notice.size == 0 || notice.id_hash != mine.id_hash) continue;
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

}  // namespace sundog::shmem
