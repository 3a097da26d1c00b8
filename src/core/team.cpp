#include "core/team.h"

#include <algorithm>

#include "core/world.h"
#include "sundog/coll/collective.h"

namespace sundog {

std::uint64_t derive(std::uint64_t name, std::uint64_t value) {
  std::uint64_t mixed = (name + value + 1) * 0x9e37'79b9'7f4a'7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58'476d'1ce4'e5b9;
  return mixed ^ mixed >> 32;
}

Team::Team(World& world, std::span<const int> pes, std::uint64_t id) : world_(world), id_(id) {
  members_.reserve(pes.size());
  for (const int pe : pes) members_.push_back({nullptr, pe});
  view_.members = members_.data();
  view_.size = static_cast<int>(pes.size());
  view_.pe = world.pe();
  view_.rank = view_.rank_of(world.pe());
  view_.forced = world.settings().algorithm;

  // The odd line keeps the members' headers from competing for one set of the cache.
  scratch_ = world.host_memory().reserve(*this, coll::scratch::kMembers + coll::scratch::kLine);
  for (int member = 0; member < size(); member++) members_[member].scratch = scratch_->slot(member);
  view_.scratch = scratch_->slot(rank());

  if (Executor* executor = world.executor()) gpu_ = executor->adopt(*this);
  world.enrol(id_, this);
}

Team::~Team() { world_.enrol(id_, nullptr); }

std::unique_ptr<Team> Team::split(std::span<const int> ranks) {
  const std::uint64_t tag = next_tag();
  if (ranks.empty()) return nullptr;
  std::vector<int> pes(ranks.size());
  std::ranges::transform(ranks, pes.begin(), [&](int member) { return pe_of(member); });
  return std::make_unique<Team>(world_, pes, derive(tag, pes.front()));
}

void Team::run(const coll::Call& call) const {
  coll::run(world_.cpu(), view_, call, call.reduction);
}

void Team::compare(const coll::Call& call) const {
  // Named as packets, the signature leaves out the buffers, which the GPU compares if it must.
  const auto algorithm = call.moves_data() ? coll::Algorithm::kPackets : coll::Algorithm::kDirect;
  coll::run_directly(world_.cpu(), view_, call, call.reduction,
                     {algorithm, coll::kOpen | coll::kMeet});
}

bool Team::all(bool mine) const {
  return std::ranges::all_of(allgather(static_cast<char>(mine)), [](char vote) { return vote; });
}

Descriptor Team::share(Descriptor descriptor) {
  const std::uint64_t tag = next_tag();
  if (rank() != 0) return world_.receive(pe_of(0), tag);
  for (int member = 1; member < size(); member++) world_.send(pe_of(member), tag, descriptor);
  return descriptor;
}

}  // namespace sundog
