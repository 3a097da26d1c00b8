#include "cuda/cuda_team.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "cuda/gpu_memory.h"
#include "cuda/peer_paths.h"
#include "cuda/sizing.h"
#include "sundog/coll/signature.h"
#include "topo/survey.h"

namespace sundog::cuda {
namespace {

using coll::Algorithm;

// A broadcast's root copies to itself faster than the driver does, if it has this many channels.
constexpr unsigned kManyChannels = 32;

}  // namespace

CudaTeam::CudaTeam(const Device& device, ScratchPool& pool, StreamWaits* stream_waits,
                   CudaNetProxy* net_proxy, Team& team)
    : device_(device),
      net_proxy_(net_proxy),
      team_(team),
      pool_(pool),
      lease_(pool.take(team.p2p_team())),
      view_(team.p2p_team().view()) {
  view_.scratch = lease_.members[view_.rank].scratch;
  view_.slot = lease_.members[view_.rank].slot;
  view_.members = reinterpret_cast<const coll::Member*>(view_.scratch + coll::scratch::kMembers);
  coll::set_pushing(view_,
                    !device.placement().one_gpu && view_.size <= coll::scratch::kMaxPushingPes);
  check(driver().cuMemcpyAsync(device_pointer(view_.members), device_pointer(lease_.members.data()),
                               view_.size * sizeof(coll::Member), device.stream().get()),
        "copy a team to the GPU");
  // A process's first launch of a kernel with an assertion takes milliseconds, and a different
  // number on each PE. Here they are spent on an empty set of messages, so that the program's first
  // kernels start together.
  if (team.is_world()) {
    MessageLaunch<kFewMessages> nothing{};
    nothing.context = device.kernel_context();
    nothing.staging.fifo_channels = 1;
    Device::launch(device.kernels().few_messages, {.threads = 32}, device.stream().get(), nothing);
  }
  device.stream().synchronize();
  team.p2p_team().synchronize();  // every member's scratch is now clear
  if (team.is_world() && !device.placement().one_gpu && view_.size > 1) {
    probe_peer_paths(device, team.p2p_team(), lease_.members);
  }
  if (view_.size < team.size()) {
    proxy_.emplace(device, *net_proxy, team, CollectiveProxy::Serves::kCollectives);
  } else if (stream_waits != nullptr && view_.size <= kMaxSharingTeam) {
    leader_.emplace(sharing_.emplace(device, *stream_waits), view_, lease_.members[0].scratch);
  }
}

CudaTeam::~CudaTeam() {
  const ContextScope scope(device_.context());
  own_stream_.reset();
  pool_.give_back(lease_.block);
}

coll::Plan CudaTeam::run(const coll::Call& call, Stream stream, Queueing queueing) {
  if (!proxy_ && call.reduces() && view_.size > arch::kMaxGpuTeam) {
    fail(Cause::kArgument,
         "a team of {} is too large to reduce on the GPU; use teams of at most {}", view_.size,
         arch::kMaxGpuTeam);
  }
  const ContextScope scope(device_.context());
  if (!stream && !own_stream_) own_stream_.emplace();
  auto* const queue = stream ? static_cast<CUstream>(*stream) : own_stream_->get();
  if (!stream && leader_ && device_.placement().one_gpu && call.moves_data()) {
    const coll::Plan plan = select(call, /*has_met_on_host=*/true);
    if (lead_from_host(call, plan, queue)) return plan;
  }
  const coll::Plan plan = select(call, /*has_met_on_host=*/false);
  if (plan.algorithm == Algorithm::kTwoLevels) {
    const unsigned blocks = std::min(proxy_->channels_for(call), most_blocks(call));
    Device::launch(device_.kernels().proxy, proxy_grid(call, blocks), queue,
                   ProxyLaunch{device_.kernel_context(), proxy_->proxy(), call, output_of(call)});
  } else if (plan.algorithm == Algorithm::kLeader) {
    leader_->enqueue(call, plan, output_of(call), queue, queueing);
  } else {
    enqueue(call, plan, queue);
  }
  if (context_peers_ && !capture_of(queue)) context_peers_->count_collective();
  if (!stream) device_.complete(queue);
  return plan;
}

coll::Plan CudaTeam::select(const coll::Call& call, bool has_met_on_host) const {
  return coll::select(call, view(),
                      {packet_traffic_for(view_, call), arch::kGpuOneShotTraffic, staging_,
                       device_.world().domains().spans(), leader_.has_value(),
                       device_.placement().time_sliced, has_met_on_host});
}

// Of a kernel that waits.
unsigned CudaTeam::most_blocks(const coll::Call& call) const {
  const unsigned of_team = messages_ ? staging_.channels : device_.placement().channels;
  return std::min<unsigned>(of_team, call.max_blocks);
}

rma::SegmentView CudaTeam::open_staging(unsigned max_blocks, std::size_t extra_bytes) {
  Team& near = team_.p2p_team();
  const ContextScope scope(device_.context());
  const Placement& placement = device_.placement();
  if (placement.shares_context) context_peers_.emplace(device_, team_);
  coll::Staging staging =
      staging_for(placement, near.size(), std::ranges::min(team_.allgather(max_blocks)));

  // Ranks that share a GPU have a leader's stage after that, and then their memory for messages.
  const unsigned half = half_of_leaders_stage(placement);
  const unsigned slot_bytes = long_slot_bytes(near.size());
  const std::size_t stage_at = arch::round_up<std::size_t>(staging.bytes(near.size()), 256);
  const std::size_t state_at = stage_at + std::size_t{2} * half;
  const std::size_t end = state_at + sizeof(MessageState) +
                          std::size_t{slot_bytes} * coll::ChunkFifo::kSlots * near.size();

  GpuMemory memory(device_);
  rma::SegmentView extra{.bytes = extra_bytes};
  staging_memory_ = allocate_staging(near, memory, staging, sharing_ ? end : stage_at, extra);
  staging_ = staging;
  if (team_.rank() == 0 && team_.world().settings().verbose) {
    narrate(fmt::format("a call on a stream waits with up to {} blocks", staging.channels));
  }
  if (sharing_) {
    sharing_->stages = {staging.slots + stage_at, staging.stride, half};
    sharing_->message_state = reinterpret_cast<MessageState*>(staging.slots + state_at);
    sharing_->slot_bytes = slot_bytes;
    sharing_->buffers.emplace(device_, near);
  }
  messages_.emplace(device_, net_proxy_, team_, view_, staging_, sharing_ ? &*sharing_ : nullptr);
  if (info_of(view_.forced).path == coll::Path::kFifos) order_ring(near);
  return extra;
}

// Counters lie all through the staging, so it is kept whole in host memory.
void CudaTeam::suspend() {
  Gpu& gpu = *team_.world().gpu();
  suspended_staging_.resize(staging_bytes());
  gpu.copy(suspended_staging_.data(), staging_memory_->slot(view_.rank), staging_bytes(), {});
  gpu.quiet();
  staging_memory_->unregister_buffer(team_, 0);
}

void CudaTeam::resume() {
  if (!staging_memory_->commit(team_, 0, staging_bytes())) {
    throw Refusal(
        fmt::format("some rank's GPU has no room for {} of scratch; free some, and resume again",
                    format_bytes(staging_bytes())),
        Cause::kGpu);
  }
  Gpu& gpu = *team_.world().gpu();
  gpu.copy(staging_memory_->slot(view_.rank), suspended_staging_.data(), staging_bytes(), {});
  gpu.quiet();
  suspended_staging_ = std::vector<char>();
}

// Rank 0 alone asks NVML, so that all agree. Without an answer the ring stays in rank order.
void CudaTeam::order_ring(const Team& team) const {
  const std::vector<topo::Uuid> gpus = team.allgather(device_.physical().identity().uuid);
  if (std::set(gpus.begin(), gpus.end()).size() < 3 || team.size() > arch::kMaxGpuTeam) return;

  std::array<coll::Ring::Entry, arch::kMaxGpuTeam> table{};
  if (team.rank() == 0) {
    const std::vector<int> ring = topo::ring_of_members(gpus);
    coll::Ring::write(table.data(), ring.data(), static_cast<int>(ring.size()));
    std::string text = "the ring of ranks, by their GPUs' links:";
    for (const int rank : ring) text += fmt::format(" {}", rank);
    if (!ring.empty() && team.world().settings().verbose) narrate(text);
  }
  table = team.allgather(table).front();
  check(driver().cuMemcpyAsync(device_pointer(staging_.ring_table(team.rank(), team.size())),
                               device_pointer(table.data()), team.size() * sizeof table[0],
                               device_.stream().get()),
        "copy a ring to the GPU");
  device_.stream().synchronize();
}

void CudaTeam::exchange(std::span<const coll::Message> messages, void* stream, Queueing queueing) {
  const ContextScope scope(device_.context());
  auto* const queue = static_cast<CUstream>(stream);
  messages_->enqueue(messages, queue, queueing);
  if (context_peers_ && !capture_of(queue)) context_peers_->count(messages);
}

bool CudaTeam::have_peers_launched(Dependency dependency) const {
  return !context_peers_ || context_peers_->have_matched(dependency);
}

void CudaTeam::await_launches_of_peers(void* stream, Dependency dependency) {
  if (!context_peers_) return;
  const ContextScope scope(device_.context());
  auto* const queue = static_cast<CUstream>(stream);
  if (!capture_of(queue)) context_peers_->await(queue, dependency);
}

void CudaTeam::count_signals(int peer, unsigned awaited, void* stream) {
  if (!context_peers_) return;
  const ContextScope scope(device_.context());
  if (!capture_of(static_cast<CUstream>(stream))) context_peers_->count_signals(peer, awaited);
}

// A team without staging is a SHMEM job's, which ends when a call fails.
Output CudaTeam::output_of(const coll::Call& call) const {
  const coll::TeamView& whole = team_.view();
  if (!messages_ || !call.receives(whole) || call.has_result_already(whole)) return {};
  return {reinterpret_cast<std::uint64_t*>(view_.scratch + coll::scratch::kExitCounts),
          call.dest.address, call.dest_bytes(whole)};
}

// Collective. Hosts shake hands far more cheaply than kernels, so one kernel can then do it all.
// Packets would take buffers at different offsets, so that is no error here.
bool CudaTeam::lead_from_host(const coll::Call& call, coll::Plan plan, CUstream stream) const {
  using Vote = std::array<std::uint64_t, 3>;
  const bool leads = plan.algorithm == Algorithm::kLeader && call.part_bytes() != 0;
  const arch::WordPair offsets = coll::shared_offsets(view_, call, Algorithm::kLeader);
  const Vote own{leads, offsets.first, offsets.second};
  if (std::ranges::count(team_.allgather(own), own) != view_.size || !leads) return false;
  if (view_.rank == 0) {
    leader_->enqueue_work(call, stream);
    device_.complete(stream);
  }
  team_.synchronize();
  return true;
}

void CudaTeam::enqueue(coll::Call call, coll::Plan plan, CUstream stream) const {
  const bool is_staged = info_of(plan.algorithm).path == coll::Path::kStages;
  if (is_staged && call.kind == coll::Kind::kBroadcast && call.root == view_.rank &&
      most_blocks(call) < kManyChannels &&
      copy_by_driver(call.dest.address, call.source.address, call.part_bytes(), stream)) {
    call.dest = call.source;
  }
  const Kernels::Family& family = device_.kernels().family_for(call, plan.algorithm);
  const CollectiveLaunch launch{device_.kernel_context(), view_, staging_, call, plan,
                                output_of(call)};
  if (info_of(plan.algorithm).needs_staging()) {
    const unsigned channels =
        is_staged ? most_blocks(call) : std::min(most_blocks(call), staging_.fifo_channels);
    device_.enqueue(family.bulk, staging_grid(call, channels), stream, launch);
  } else if (plan.algorithm == Algorithm::kPackets) {
    device_.enqueue(family.packets, packet_grid(view_, call), stream, launch);
  } else if (call.moves_data()) {
    device_.enqueue(family.bulk, direct_grid(view_, call, most_blocks(call)), stream, launch);
  } else {
    device_.enqueue(device_.kernels().handshake, {.threads = 64}, stream, launch);
  }
}

}  // namespace sundog::cuda
