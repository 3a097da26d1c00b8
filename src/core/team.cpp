#include "core/team.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "core/world.h"
#include "sundog/coll/linked.h"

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
  coll::set_pushing(view_, false);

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

coll::Algorithm Team::run(const coll::Call& call) const {
  using coll::Algorithm;
  const arch::Cpu& cpu = world_.cpu();
  const Algorithm algorithm = coll::choose(view_, links_, call, arch::Cpu::kPacketTraffic);
  if (algorithm == Algorithm::kPackets) {
    coll::run_by_packets(cpu, view_, call, call.reduction, coll::kAllSteps);
  } else if (algorithm == Algorithm::kDirect) {
    coll::run_directly(cpu, view_, call, call.reduction, {});
  } else if (algorithm == Algorithm::kStaged) {
    coll::StagedCall(cpu, view_, links_, call, call.reduction, 0).run(1);
  } else {
    coll::RelayedCall(cpu, view_, links_, call, 0, 1).run(algorithm);
  }
  return algorithm;
}

void Team::open_links() {
  coll::Links links{.lanes = 1, .pipe_lanes = 1, .stage_bytes = arch::kCpuStageBytes};
  links.one_hop_bytes = arch::kCpuOneHopTraffic / size() / size();
  link_memory_ = allocate_links(*this, world_.host_memory(), links);
  links_ = links;
  if (gpu_) gpu_->open_links(*this);
}

void Team::exchange(std::span<const coll::Message> messages) const {
  std::vector<std::size_t> offsets(messages.size());
  coll::Exchange(world_.cpu(), view_, links_, 0, messages.data(), static_cast<int>(messages.size()),
                 offsets.data())
      .run();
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

std::unique_ptr<Segment> allocate_links(Team& team, Memory& memory, coll::Links& links) {
  links.stride = arch::round_up(links.bytes(team.size()), Segment::kGranule);
  std::unique_ptr<Segment> segment = memory.reserve(team, links.stride);
  if (!segment->commit(team, 0, links.stride)) {
    fail(Cause::kSystem, "there is no memory for {} of scratch; free some first",
         format_bytes(links.stride));
  }
  links.slots = segment->slot(0);
  return segment;
}

}  // namespace sundog
