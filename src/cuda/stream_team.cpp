#include "cuda/stream_team.h"

#include <algorithm>

#include "base/error.h"
#include "cuda/gpu_memory.h"

namespace sundog::cuda {
namespace {

using coll::Algorithm;

// A lane is worth its meetings from this much work on. A block of the leader's grid has none.
constexpr std::size_t kBytesPerLane = 8 << 10;
constexpr std::size_t kBytesPerLeaderBlock = 16 << 10;

// From this much memory in all, one process is faster than several, in spite of two more launches.
constexpr std::size_t kLeaderFootprint = 64 << 20;

// Each lane has a pipe to every member, so this bounds their memory.
constexpr unsigned kMaxPipes = 256;
constexpr unsigned kMaxPipeLanes = 64;

// The length of the range that a rank's lanes divide among them.
std::size_t work_of_a_rank(const coll::TeamView& team, const coll::Call& call) {
  return call.kind == coll::Kind::kAllreduce ? call.part_bytes() / team.size : call.part_bytes();
}

unsigned blocks_for(std::size_t bytes, std::size_t bytes_each, unsigned most) {
  return std::clamp<std::size_t>(arch::divide_up(bytes, bytes_each), 1, most);
}

}  // namespace

StreamTeam::StreamTeam(const Device& device, ScratchPool& pool, Gates& gates, Team& team)
    : device_(device),
      pool_(pool),
      lease_(pool.take(team)),
      view_(team.view()),
      gate_(gates, lease_.members, team.rank()) {
  view_.scratch = lease_.members[team.rank()].scratch;
  view_.members = reinterpret_cast<const coll::Member*>(view_.scratch + coll::scratch::kMembers);
  coll::set_pushing(view_,
                    !device.placement().one_gpu && team.size() <= coll::scratch::kMaxPushingPes);
  check(driver().cuMemcpyAsync(device_pointer(view_.members), device_pointer(lease_.members.data()),
                               team.size() * sizeof(coll::Member), device.stream().get()),
        "copy a team to the GPU");
  device.stream().synchronize();
}

StreamTeam::~StreamTeam() {
  const ContextScope scope(device_.context());
  own_stream_.reset();
  order_.reset();
  pool_.give_back(lease_.block);
}

Algorithm StreamTeam::run(const coll::Call& call, Stream stream) {
  if (call.reduces() && view_.size > arch::kMaxStreamTeam) {
    fail(Cause::kArgument,
         "a team of {} is too large to reduce on the GPU; use teams of at most {}", view_.size,
         arch::kMaxStreamTeam);
  }
  const ContextScope scope(device_.context());
  if (!stream && !own_stream_) own_stream_.emplace();
  auto* const queue = stream ? static_cast<CUstream>(*stream) : own_stream_->get();
  const Algorithm algorithm = choose(call);
  if (order_) order_->follow(queue);
  algorithm >= Algorithm::kStaged ? enqueue_linked(call, algorithm, queue)
                                  : enqueue(call, algorithm, queue);
  if (order_) order_->mark(queue);
  if (!stream) device_.complete(queue);
  return algorithm;
}

void StreamTeam::open_links(Team& team) {
  const ContextScope scope(device_.context());
  const unsigned lanes = device_.placement().lanes;
  coll::Links links{
      .lanes = lanes,
      .pipe_lanes = std::clamp(kMaxPipes / team.size(), 1U, std::min(lanes, kMaxPipeLanes))};
  GpuMemory memory(device_);
  link_memory_ = allocate_links(team, memory, links);
  links_ = links;
  order_.emplace();
}

// The caller has sorted the messages, so that those which a later launch takes can wait for it.
void StreamTeam::exchange(std::span<const coll::Message> messages, void* stream) {
  const ContextScope scope(device_.context());
  auto* const queue = static_cast<CUstream>(stream);
  order_->follow(queue);
  if (messages.size() <= kFewMessages) {
    enqueue_messages<kFewMessages>(device_.kernels().few_messages, messages, queue);
  } else {
    enqueue_messages<kManyMessages>(device_.kernels().many_messages, messages, queue);
  }
  order_->mark(queue);
}

void StreamTeam::join(void* stream) {
  const ContextScope scope(device_.context());
  order_->follow(static_cast<CUstream>(stream));
  order_->mark(static_cast<CUstream>(stream));
}

template <int Capacity>
void StreamTeam::enqueue_messages(CUfunction kernel, std::span<const coll::Message> messages,
                                  CUstream stream) const {
  for (int first = 0; first < std::ssize(messages); first += Capacity) {
    const int count = std::min<int>(Capacity, std::ssize(messages) - first);
    MessageLaunch<Capacity> launch{device_.site(), view_, links_, count, {}};
    for (int i = 0; i < count; i++) {
      launch.messages[i] = messages[first + i];
      launch.messages[i].follows -= first;  // one in an earlier launch is complete
    }
    Device::launch(kernel, {links_.pipe_lanes}, stream, launch);
  }
}

void StreamTeam::enqueue_linked(const coll::Call& call, Algorithm algorithm,
                                CUstream stream) const {
  const bool is_staged = algorithm == Algorithm::kStaged;
  const std::size_t bytes_each =
      call.scatters() || call.gathers() ? kBytesPerLane / 2 : kBytesPerLane;
  Device::launch(
      device_.kernels().bulk,
      {blocks_for(call.part_bytes(), bytes_each, is_staged ? links_.lanes : links_.pipe_lanes)},
      stream, CollectiveLaunch{device_.site(), view_, links_, call, algorithm, coll::kAllSteps});
}

Algorithm StreamTeam::choose(const coll::Call& call) const {
  const Algorithm algorithm = coll::choose(view_, links_, call, arch::kBlockPacketTraffic);
  if (algorithm != Algorithm::kDirect || !call.moves_data() || !device_.placement().one_gpu) {
    return algorithm;
  }
  const std::size_t footprint = (call.source_bytes(view_) + call.dest_bytes(view_)) * view_.size;
  const bool leads = view_.forced == Algorithm::kLeader ||
                     (view_.forced != Algorithm::kDirect && footprint >= kLeaderFootprint);
  return leads ? Algorithm::kLeader : Algorithm::kDirect;
}

bool StreamTeam::needs_gates(const coll::Call& call, Algorithm algorithm, CUstream stream) const {
  if (!device_.placement().time_sliced || view_.size == 1) return false;
  // The rounds of a long message happen inside one kernel, where no gate can go.
  if (algorithm == Algorithm::kPackets &&
      call.part_bytes() >
          coll::part_capacity(view_, call.parts_sent(view_), coll::kPacketExpansion)) {
    return false;
  }
  return !capture_of(stream);
}

// Steps go into as few kernels as possible. A kernel ends early only for a gate, which follows each
// announcement so that the next kernel finds the headers there, or for the leader's grid.
void StreamTeam::enqueue(const coll::Call& call, Algorithm algorithm, CUstream stream) {
  const Kernels& kernels = device_.kernels();
  const bool gated = needs_gates(call, algorithm, stream);
  const std::size_t work = work_of_a_rank(view_, call);
  const bool has_second_meeting = algorithm != Algorithm::kPackets && call.moves_data();

  CUfunction kernel = kernels.meet;
  Device::Grid grid{.threads = 64};
  if (algorithm == Algorithm::kPackets) {
    kernel = kernels.packets;
    grid = {};
  } else if (algorithm == Algorithm::kDirect && call.moves_data()) {
    kernel = kernels.bulk;
    grid = {blocks_for(work, kBytesPerLane, device_.placement().lanes)};
  }

  CollectiveLaunch launch{device_.site(), view_, links_, call, algorithm, coll::kOpen};
  const auto flush = [&] {
    Device::launch(kernel, grid, stream, launch);
    launch.steps = 0;
  };
  const auto await = [&](coll::Steps step) {
    if (gated) {
      flush();
      gate_.pass(stream);
    }
    launch.steps |= step;
  };

  await(coll::kMeet);
  if (has_second_meeting) {
    if (algorithm == Algorithm::kLeader && view_.rank == 0) {
      flush();
      const Device::Grid all{blocks_for(work, kBytesPerLeaderBlock, 1 << 24),
                             static_cast<unsigned>(view_.size)};
      Device::launch(kernels.bulk, all, stream, launch);
    }
    launch.steps |= coll::kWork | coll::kLeave;
    await(coll::kClose);
  }
  flush();
}

}  // namespace sundog::cuda
