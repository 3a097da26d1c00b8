#include "core/team.h"

#include <algorithm>
#include <future>
#include <numeric>

#include "base/error.h"
#include "base/log.h"
#include "core/message_queues.h"
#include "core/world.h"
#include "net/hierarchical.h"
#include "net/remote_messages.h"
#include "sundog/coll/run.h"

namespace sundog {

std::uint64_t hash_combine(std::uint64_t name, std::uint64_t value) {
  std::uint64_t mixed = (name + value + 1) * 0x9e37'79b9'7f4a'7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58'476d'1ce4'e5b9;
  return mixed ^ mixed >> 32;
}

Team::Team(World& world, std::span<const int> pes, std::uint64_t id, Holds scratch)
    : Team(world, pes, id, std::move(scratch), Bare()) {
  if (Gpu* gpu = world.gpu()) adopt_gpu(*gpu);
  world.enrol(id_, this);
  is_enrolled_ = true;
}

Team::Team(World& world, std::span<const int> pes, std::uint64_t id, Holds scratch, Bare /*tag*/)
    : world_(world), peers_(world.peers()), id_(id) {
  members_.reserve(pes.size());
  for (const int pe : pes) members_.push_back({nullptr, pe, world.domains().slot_of(pe)});
  view_.members = members_.data();
  view_.size = static_cast<int>(pes.size());
  view_.rank = view_.rank_of(world.pe());
  view_.slot = members_[rank()].slot;
  view_.forced = world.settings().algorithm;
  coll::set_pushing(view_, false);

  if (!std::ranges::all_of(pes, [&](int pe) { return world.domains().maps(pe); })) {
    node_ = part_in(world.domains(), std::move(scratch));
    // The world's team is made before its network is connected.
    hierarchical_ = make_hierarchical(next_tag(), world_.network_.get());
    return;
  }
  lent_scratch_ = std::move(scratch);
  if (lent_scratch_.empty()) own_scratch_ = world.host_memory().reserve(*this, kHostScratchBytes);
  for (int member = 0; member < size(); member++) {
    members_[member].scratch =
        own_scratch_ ? own_scratch_->slot(member) : lent_scratch_[member].get();
  }
  view_.scratch = members_[rank()].scratch;
}

Team::~Team() {
  if (is_enrolled_) world_.enrol(id_, nullptr);
}

std::unique_ptr<Team> Team::without_gpu(World& world, std::uint64_t id) {
  std::vector<int> pes(world.size());
  std::iota(pes.begin(), pes.end(), 0);
  return std::unique_ptr<Team>(new Team(world, pes, id, {}, Bare()));
}

std::unique_ptr<Team> Team::part_in(const Domains& domains, Holds scratch) {
  if (!domains.spans()) return nullptr;
  std::vector<int> pes;
  for (const coll::Member& member : members_) {
    if (domains.maps(member.pe)) pes.push_back(member.pe);
  }
  if (pes.size() == members_.size()) return nullptr;
  return std::unique_ptr<Team>(
      new Team(world_, pes, hash_combine(next_tag(), pes.front()), std::move(scratch), Bare()));
}

std::unique_ptr<HierarchicalCollective> Team::make_hierarchical(std::uint64_t id,
                                                                Network* network) {
  const auto reserve = [&](std::size_t slot_bytes) {
    const std::shared_ptr<Segment> segment = world_.host_memory().reserve(node(), slot_bytes);
    return HierarchicalCollective::Slots{{segment, segment->slot(0)}, segment->stride()};
  };
  return std::make_unique<HierarchicalCollective>(
      HierarchicalCollective::Inputs{world_.cpu(), view_, node().view_, world_.domains(), network,
                                     id, is_world()},
      reserve);
}

void Team::adopt_gpu(Gpu& gpu) {
  p2p_team_ = node().part_in(gpu.domains());
  gpu_ = gpu.adopt(*this);
}

std::unique_ptr<Team> Team::split(std::span<const int> ranks) {
  const std::uint64_t tag = next_tag();
  std::vector<int> pes(ranks.size());
  std::ranges::transform(ranks, pes.begin(), [&](int member) { return pe_of(member); });
  Holds scratch = world_.host_scratch_pool_ ? world_.host_scratch_pool_->lend(*this, pes) : Holds();
  if (pes.empty()) return nullptr;
  return std::make_unique<Team>(world_, pes, hash_combine(tag, pes.front()), std::move(scratch));
}

coll::Plan Team::run(const coll::Call& call) const {
  const arch::Cpu& cpu = world_.cpu();
  const coll::Caller caller{cpu.crowded ? arch::kCrowdedPacketTraffic : arch::kCpuPacketTraffic,
                            arch::kCpuOneShotTraffic, staging_, spans_nodes()};
  const coll::Plan plan = coll::select(call, view_, caller);
  if (plan.algorithm == coll::Algorithm::kTwoLevels) {
    StagingCopier copier;
    return hierarchical_->run(call, copier).value_or(plan);
  }
  plan.algorithm == coll::Algorithm::kPackets
      ? coll::run_packets(cpu, view_, call, call.reduction)
      : coll::run_bulk(cpu, view_, staging_, call, call.reduction, plan, {});
  return plan;
}

rma::SegmentView Team::open_staging(unsigned max_blocks, std::size_t extra_bytes) {
  Team& near = node();
  coll::Staging staging{.channels = 1, .fifo_channels = 1, .stage_bytes = arch::kCpuStageBytes};
  rma::SegmentView extra{.bytes = extra_bytes};
  near.staging_memory_ =
      allocate_staging(near, world_.host_memory(), staging, staging.bytes(near.size()), extra);
  near.staging_ = staging;
  return gpu_ ? gpu_->open_staging(max_blocks, extra_bytes) : extra;
}

// Near and far messages may wait for each other through a third PE, so they must move at once.
void Team::exchange(std::span<const coll::Message> messages) const {
  const Team& near = node_ ? *node_ : *this;
  const QueuedMessages queued = queue_messages(*this, near, messages);
  const auto move_near = [&] {
    std::vector<coll::Progress> progress(queued.queues);
    coll::SendRecv(world_.cpu(), near.view_, near.staging_, 0,
                   {queued.all.data(), queued.near_count, queued.queues}, progress.data())
        .run();
  };
  if (queued.far().empty()) return move_near();
  const auto move_far = [&, call = CallScope::current()] {
    CallInfo part = call;
    part.peers = nullptr;  // the trace has the call already
    const CallScope scope(part);
    StagingCopier copier;
    exchange_remote(*world_.network(), view_, id_, queued.far(), copier);
  };
  if (queued.near().empty()) return move_far();
  const auto failing_all = [&, name = CallScope::current().name](const auto& body) {
    try {
      body();
    } catch (const Error& error) {
      world_.monitor().suspect(failure_in(world_.peers(), name, error));  // or the other would hang
      throw;
    }
  };
  std::future<void> far = std::async(std::launch::async, failing_all, move_far);
  failing_all(move_near);
  far.get();
}

void Team::compare(const coll::Call& call) const {
  if (hierarchical_) return hierarchical_->compare(call);
  // Named as packets, the signature leaves out the buffers, which the GPU compares if it must.
  const auto algorithm = call.moves_data() ? coll::Algorithm::kPackets : coll::Algorithm::kDirect;
  coll::shake_hands(world_.cpu(), view_, call, algorithm);
}

void Team::allgather_bytes(void* all, const void* mine, std::size_t bytes) const {
  run({.kind = coll::Kind::kAllgather,
       .count = bytes,
       .dest = coll::Buffer::local(all),
       .source = coll::Buffer::local(mine),
       .control = coll::Control::kSetup});
}

std::vector<std::string> Team::allgather_text(std::string mine) const {
  const std::vector<std::size_t> sizes = allgather(mine.size());
  mine.resize(std::ranges::max(sizes));
  std::string all(mine.size() * size(), '\0');
  allgather_bytes(all.data(), mine.data(), mine.size());
  std::vector<std::string> texts(size());
  for (int each = 0; each < size(); each++)
    texts[each] = all.substr(each * mine.size(), sizes[each]);
  return texts;
}

bool Team::all(bool mine) const {
  return std::ranges::all_of(allgather(static_cast<char>(mine)), [](char vote) { return vote; });
}

Descriptor Team::share(Descriptor descriptor) {
  const std::uint64_t tag = next_tag();
  if (rank() != 0) return world_.out_of_band().receive(pe_of(0), tag);
  for (int member = 1; member < size(); member++)
    world_.out_of_band().send(pe_of(member), tag, descriptor);
  return descriptor;
}

// One at a time keeps few descriptors in flight, which the kernel limits.
void Team::exchange_descriptors(const std::function<const Descriptor&(int to)>& give,
                                const std::function<void(int from, Descriptor)>& take) {
  for (int step = 1; step < size(); step++) {
    const std::uint64_t tag = next_tag();
    const int to = (rank() + step) % size();
    const int from = (rank() + size() - step) % size();
    world_.out_of_band().send(pe_of(to), tag, give(to));
    take(from, world_.out_of_band().receive(pe_of(from), tag));
  }
}

std::unique_ptr<Segment> allocate_staging(Team& team, Memory& memory, coll::Staging& staging,
                                          std::size_t slot_bytes, rma::SegmentView& extra) {
  const std::size_t extra_at = arch::round_up(slot_bytes, coll::scratch::kLine);
  staging.stride = static_cast<unsigned>(arch::round_up(extra_at + extra.bytes, Segment::kGranule));
  std::unique_ptr<Segment> segment = memory.reserve(team, staging.stride);
  if (!segment->commit(team, 0, staging.stride)) {
    fail(Cause::kSystem, "there is no memory for {} of scratch; free some first",
         format_bytes(staging.stride));
  }
  staging.slots = segment->slot(0);
  extra = {segment->slot(team.rank()) + extra_at, segment->slot(0) + extra_at, segment->stride(),
           extra.bytes};
  return segment;
}

}  // namespace sundog
