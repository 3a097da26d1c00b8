#include "cuda/stream_team.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "core/far_messages.h"
#include "cuda/gpu_memory.h"
#include "cuda/peer_paths.h"
#include "topo/survey.h"

namespace sundog::cuda {
namespace {

using coll::Algorithm;

// A lane is worth its meetings from this much work on. A block of the leader's grid has none.
constexpr std::size_t kBytesPerLane = 4 << 10;
constexpr std::size_t kBytesPerLeaderBlock = 8 << 10;

// From this much memory in all, one process is faster than several, in spite of two more launches.
constexpr std::size_t kLeaderFootprint = 32 << 20;

// From this size on, a broadcast's root has the driver make its own copy. Its few lanes would do
// that more slowly, and all the others wait for them.
constexpr std::size_t kDriverCopyBytes = 4 << 20;

// One run of a copy for each warp fills a pipe's slot. Many long messages are worth more warps.
constexpr unsigned kMessageThreads = 512;
constexpr std::size_t kBusyLaneBytes = 4 * coll::Pipe::kSlotBytes;

// Each lane has a pipe to every member, so this bounds their memory.
constexpr unsigned kMaxPipes = 128;
constexpr unsigned kMaxPipeLanes = 32;

// The length of the range that a rank's lanes divide among them.
std::size_t work_of_a_rank(const coll::TeamView& team, const coll::Call& call) {
  return call.kind == coll::Kind::kAllreduce ? call.part_bytes() / team.size : call.part_bytes();
}

unsigned blocks_for(std::size_t bytes, std::size_t bytes_each, unsigned most) {
  return std::clamp<std::size_t>(arch::divide_up(bytes, bytes_each), 1, most);
}

// Lanes are few, so once all are in use they get more threads.
Device::Grid lanes_for(std::size_t bytes, std::size_t bytes_each, unsigned most) {
  return {blocks_for(bytes, bytes_each, most), 1,
          bytes > 2 * bytes_each * most ? kMaxThreadsPerBlock : kThreadsPerBlock};
}

// In an allreduce the one block writes a single part and stores a single result. Other calls give
// it more to do, so it falls behind the lanes sooner.
std::size_t packet_traffic_for(const coll::Call& call) {
  if (call.kind == coll::Kind::kAllreduce) return arch::kStreamPacketTraffic;
  return arch::kStreamPacketTraffic / (call.kind == coll::Kind::kBroadcast ? 4 : 2);
}

// A thread for each packet, and a warp to spare for the headers.
unsigned threads_for_packets(const coll::TeamView& team, const coll::Call& call) {
  return std::min(kMaxPacketThreads, 32 + 32 * blocks_for(call.source_bytes(team), 32 * 8, 32));
}

}  // namespace

StreamTeam::StreamTeam(const Device& device, ScratchPool& pool, Gates& gates, CudaGateway* gateway,
                       Team& team)
    : device_(device),
      team_(team),
      pool_(pool),
      lease_(pool.take(team.island())),
      view_(team.island().view()),
      gate_(gates, lease_.members, view_.rank) {
  view_.scratch = lease_.members[view_.rank].scratch;
  view_.slot = lease_.members[view_.rank].slot;
  view_.members = reinterpret_cast<const coll::Member*>(view_.scratch + coll::scratch::kMembers);
  coll::set_pushing(view_,
                    !device.placement().one_gpu && view_.size <= coll::scratch::kMaxPushingPes);
  check(driver().cuMemcpyAsync(device_pointer(view_.members), device_pointer(lease_.members.data()),
                               view_.size * sizeof(coll::Member), device.stream().get()),
        "copy a team to the GPU");
  // A process's first launch takes milliseconds, and a different number on each PE. Here they are
  // spent on a kernel that does nothing, so that the program's first kernels start together.
  if (team.is_world()) {
    Device::launch(device.kernels().meet, {.threads = 1}, device.stream().get(),
                   CollectiveLaunch{device.site(), view_, links_, {}, Algorithm::kDirect, 0});
  }
  device.stream().synchronize();
  if (team.is_world() && !device.placement().one_gpu && view_.size > 1) {
    probe_peer_paths(device, team.island(), lease_.members);
  }
  if (view_.size < team.size()) ferry_.emplace(device, *gateway, team);
}

StreamTeam::~StreamTeam() {
  const ContextScope scope(device_.context());
  own_stream_.reset();
  order_.reset();
  pool_.give_back(lease_.block);
}

Algorithm StreamTeam::run(const coll::Call& call, Stream stream) {
  if (!ferry_ && call.reduces() && view_.size > arch::kMaxStreamTeam) {
    fail(Cause::kArgument,
         "a team of {} is too large to reduce on the GPU; use teams of at most {}", view_.size,
         arch::kMaxStreamTeam);
  }
  const ContextScope scope(device_.context());
  if (!stream && !own_stream_) own_stream_.emplace();
  auto* const queue = stream ? static_cast<CUstream>(*stream) : own_stream_->get();
  const Algorithm algorithm = ferry_ ? Algorithm::kTwoLevels : choose(call);
  if (ferry_) {
    Device::launch(device_.kernels().dock, lanes_for(call.part_bytes(), kBytesPerLane, 1), queue,
                   DockLaunch{device_.site(), ferry_->berth(), call});
  } else if (algorithm >= Algorithm::kStaged) {
    enqueue_linked(call, algorithm, queue);
  } else {
    enqueue(call, algorithm, queue);
  }
  if (!stream) device_.complete(queue);
  return algorithm;
}

void StreamTeam::open_links(Team& whole) {
  Team& team = whole.island();
  const ContextScope scope(device_.context());
  const unsigned lanes = device_.placement().lanes;
  coll::Links links{
      .lanes = lanes,
      .pipe_lanes = std::clamp(kMaxPipes / team.size(), 1U, std::min(lanes, kMaxPipeLanes))};
  links.one_hop_bytes = arch::kGpuOneHopTraffic / team.size() / team.size();
  links.stage_bytes = arch::kGpuStageBytes;
  GpuMemory memory(device_);
  link_memory_ = allocate_links(team, memory, links);
  links_ = links;
  order_.emplace();
  if (view_.forced == Algorithm::kRing || view_.forced == Algorithm::kTree) order_ring(team);
}

// Rank 0 alone asks NVML, so that all agree. Without an answer the ring stays in rank order.
void StreamTeam::order_ring(const Team& team) const {
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid(&uuid, device_.ordinal()), "identify the GPU");
  const std::vector<topo::Uuid> gpus = team.allgather(std::to_array(uuid.bytes));
  if (std::set(gpus.begin(), gpus.end()).size() < 3 || team.size() > arch::kMaxStreamTeam) return;

  std::array<coll::Ring::Entry, arch::kMaxStreamTeam> table{};
  if (team.rank() == 0) {
    const std::vector<int> ring = topo::ring_of_members(gpus);
    coll::Ring::write(table.data(), ring.data(), static_cast<int>(ring.size()));
    std::string text = "the ring of ranks, by their GPUs' links:";
    for (const int rank : ring) text += fmt::format(" {}", rank);
    if (!ring.empty() && team.world().settings().verbose) narrate(text);
  }
  table = team.allgather(table).front();
  check(driver().cuMemcpyAsync(device_pointer(links_.ring_table(team.rank(), team.size())),
                               device_pointer(table.data()), team.size() * sizeof table[0],
                               device_.stream().get()),
        "copy a ring to the GPU");
  device_.stream().synchronize();
}

// The caller has sorted the messages, so that those which a later launch takes can wait for it.
void StreamTeam::exchange(std::span<const coll::Message> messages, void* stream) {
  const ContextScope scope(device_.context());
  auto* const queue = static_cast<CUstream>(stream);
  if (messages.size() <= kFewMessages) {
    enqueue_messages<kFewMessages>(device_.kernels().few_messages, messages, queue);
  } else {
    enqueue_messages<kManyMessages>(device_.kernels().many_messages, messages, queue);
  }
}

void StreamTeam::follow(void* stream) {
  const ContextScope scope(device_.context());
  order_->follow(static_cast<CUstream>(stream));
}

void StreamTeam::mark(void* stream) {
  const ContextScope scope(device_.context());
  order_->mark(static_cast<CUstream>(stream));
}

template <int Capacity>
void StreamTeam::enqueue_messages(CUfunction kernel, std::span<const coll::Message> messages,
                                  CUstream stream) const {
  for (int first = 0; first < std::ssize(messages); first += Capacity) {
    const int count = std::min<int>(Capacity, std::ssize(messages) - first);
    // One in an earlier launch is complete.
    const auto [near, far] =
        sort_messages(team_, team_.island(), messages.subspan(first, count), first);
    MessageLaunch<Capacity> launch{device_.site(),
                                   view_,
                                   links_,
                                   ferry_ ? ferry_->berth() : Berth{},
                                   static_cast<int>(near.size()),
                                   static_cast<int>(far.size()),
                                   {}};
    std::ranges::copy(far, std::ranges::copy(near, launch.messages).out);
    std::size_t bytes = 0;
    for (const coll::Message& message : near) bytes += message.bytes;
    const bool is_busy = near.size() > 2 && bytes > kBusyLaneBytes * links_.pipe_lanes;
    Device::launch(kernel,
                   {links_.pipe_lanes + (far.empty() ? 0 : 1), 1,
                    is_busy ? kMaxThreadsPerBlock : kMessageThreads},
                   stream, launch);
  }
}

void StreamTeam::enqueue_linked(coll::Call call, Algorithm algorithm, CUstream stream) const {
  const bool is_staged = algorithm == Algorithm::kStaged;
  if (is_staged && call.kind == coll::Kind::kBroadcast && call.root == view_.rank &&
      call.part_bytes() >= kDriverCopyBytes && call.dest.address != call.source.address) {
    check(driver().cuMemcpyAsync(device_pointer(call.dest.address),
                                 device_pointer(call.source.address), call.part_bytes(), stream),
          "copy a broadcast's data on its root");
    call.dest = call.source;
  }
  const std::size_t bytes_each =
      call.scatters() || call.gathers() ? kBytesPerLane / 2 : kBytesPerLane;
  Device::launch(
      device_.kernels().family_for(call, algorithm).bulk,
      lanes_for(call.part_bytes(), bytes_each, is_staged ? links_.lanes : links_.pipe_lanes),
      stream, CollectiveLaunch{device_.site(), view_, links_, call, algorithm, coll::kAllSteps});
}

Algorithm StreamTeam::choose(const coll::Call& call) const {
  const Algorithm algorithm = coll::choose(view_, links_, call, packet_traffic_for(call));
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
  const Kernels::Family& family = kernels.family_for(call, algorithm);
  const bool gated = needs_gates(call, algorithm, stream);
  const std::size_t work = work_of_a_rank(view_, call);
  const bool has_second_meeting = algorithm != Algorithm::kPackets && call.moves_data();

  CUfunction kernel = kernels.meet;
  Device::Grid grid{.threads = 64};
  if (algorithm == Algorithm::kPackets) {
    kernel = family.packets;
    grid = {.threads = threads_for_packets(view_, call)};
  } else if (algorithm == Algorithm::kDirect && call.moves_data()) {
    kernel = family.bulk;
    grid = lanes_for(work, kBytesPerLane, device_.placement().lanes);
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
      Device::launch(family.bulk, all, stream, launch);
    }
    launch.steps |= coll::kWork | coll::kLeave;
    await(coll::kClose);
  }
  flush();
}

}  // namespace sundog::cuda
