#include "cuda/cuda_team.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "cuda/gpu_memory.h"
#include "cuda/peer_paths.h"
#include "cuda/sizing.h"
#include "sundog/coll/protocol.h"
#include "topo/survey.h"

namespace sundog::cuda {
namespace {

using coll::Algorithm;

// A broadcast's root copies to itself faster than the driver does, if it has this many channels.
constexpr unsigned kManyChannels = 32;

}  // namespace

CudaTeam::CudaTeam(const Device& device, ScratchPool& pool, StreamBarriers& barriers,
                   CudaNetProxy* net_proxy, Team& team)
    : device_(device),
      net_proxy_(net_proxy),
      team_(team),
      pool_(pool),
      lease_(pool.take(team.p2p_team())),
      view_(team.p2p_team().view()),
      barrier_(barriers, lease_.members, view_.rank) {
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
    Device::launch(
        device.kernels().handshake, {.threads = 1}, device.stream().get(),
        CollectiveLaunch{device.kernel_context(), view_, staging_, {}, {Algorithm::kDirect}, 0});
  }
  device.stream().synchronize();
  team.p2p_team().synchronize();  // every member's scratch is now clear
  if (team.is_world() && !device.placement().one_gpu && view_.size > 1) {
    probe_peer_paths(device, team.p2p_team(), lease_.members);
  }
  if (view_.size < team.size())
    proxy_.emplace(device, *net_proxy, team, CollectiveProxy::Serves::kCollectives);
  may_overlap_ = device.kernels().can_overlap() && !device.placement().time_sliced && !proxy_;
}

CudaTeam::~CudaTeam() {
  const ContextScope scope(device_.context());
  own_stream_.reset();
  pool_.give_back(lease_.block);
}

coll::Plan CudaTeam::run(const coll::Call& call, Stream stream) {
  if (!proxy_ && call.reduces() && view_.size > arch::kMaxGpuTeam) {
    fail(Cause::kArgument,
         "a team of {} is too large to reduce on the GPU; use teams of at most {}", view_.size,
         arch::kMaxGpuTeam);
  }
  const ContextScope scope(device_.context());
  if (!stream && !own_stream_) own_stream_.emplace();
  auto* const queue = stream ? static_cast<CUstream>(*stream) : own_stream_->get();
  if (!stream && device_.placement().one_gpu && call.moves_data()) {
    const coll::Plan plan = select(call, /*has_met_on_host=*/true);
    if (lead_from_host(call, plan, queue)) return plan;
  }
  const coll::Plan plan = select(call, /*has_met_on_host=*/false);
  if (plan.algorithm == Algorithm::kTwoLevels) {
    Device::launch(device_.kernels().proxy, proxy_grid(call), queue,
                   ProxyLaunch{device_.kernel_context(), proxy_->proxy(), call, output_of(call)});
  } else if (info_of(plan.algorithm).needs_staging()) {
    enqueue_through_staging(call, plan, queue);
  } else {
    enqueue(call, plan, queue);
  }
  if (!stream) device_.complete(queue);
  return plan;
}

coll::Plan CudaTeam::select(const coll::Call& call, bool has_met_on_host) const {
  return coll::select(
      call, view(),
      {packet_traffic_for(view_, call), arch::kGpuOneShotTraffic, staging_,
       device_.world().domains().spans(), device_.placement().one_gpu, has_met_on_host});
}

void CudaTeam::open_staging(Team& whole) {
  Team& team = whole.p2p_team();
  const ContextScope scope(device_.context());
  coll::Staging staging = staging_for(device_.placement(), team.size());
  GpuMemory memory(device_);
  staging_memory_ = allocate_staging(team, memory, staging);
  staging_ = staging;
  messages_.emplace(device_, net_proxy_, whole, view_, staging_, may_overlap_);
  if (info_of(view_.forced).path == coll::Path::kFifos) order_ring(team);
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

void CudaTeam::exchange(std::span<const coll::Message> messages, void* stream) {
  const ContextScope scope(device_.context());
  messages_->enqueue(messages, static_cast<CUstream>(stream));
}

void CudaTeam::start(CUfunction kernel, Device::Grid grid, CUstream stream,
                     const CollectiveLaunch& launch) const {
  Device::launch(kernel, grid, stream, launch, Device::start_on(stream, may_overlap_));
}

// A team without staging is a SHMEM job's, which ends when a call fails.
Output CudaTeam::output_of(const coll::Call& call) const {
  const coll::TeamView& whole = team_.view();
  if (!messages_ || !call.receives(whole) || call.has_result_already(whole)) return {};
  return {reinterpret_cast<std::uint64_t*>(view_.scratch + coll::scratch::kExitCounts),
          call.dest.address, call.dest_bytes(whole)};
}

void CudaTeam::enqueue_through_staging(coll::Call call, coll::Plan plan, CUstream stream) const {
  const bool is_staged = info_of(plan.algorithm).path == coll::Path::kStages;
  if (is_staged && call.kind == coll::Kind::kBroadcast && call.root == view_.rank &&
      staging_.channels < kManyChannels &&
      copy_by_driver(call.dest.address, call.source.address, call.part_bytes(), stream)) {
    call.dest = call.source;
  }
  coll::Staging staging = staging_;
  staging.discards = overflows_cache(device_.placement(), call.source_bytes(view_));
  start(device_.kernels().family_for(call, plan.algorithm).bulk,
        staging_grid(call, is_staged ? staging_.channels : staging_.fifo_channels), stream,
        CollectiveLaunch{device_.kernel_context(), view_, staging, call, plan, coll::kAllSteps,
                         output_of(call)});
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
    lead(call, stream);
    device_.complete(stream);
  }
  team_.synchronize();
  return true;
}

// Does the work of every member, in a grid that waits for nobody.
void CudaTeam::lead(const coll::Call& call, CUstream stream) const {
  start(device_.kernels().family_for(call, Algorithm::kLeader).bulk, leader_grid(view_, call),
        stream,
        CollectiveLaunch{
            device_.kernel_context(), view_, staging_, call, {Algorithm::kLeader}, coll::kWork});
}

bool CudaTeam::needs_stream_barriers(const coll::Call& call, Algorithm algorithm,
                                     CUstream stream) const {
  if (!device_.placement().time_sliced || view_.size == 1) return false;
  // The rounds of a long message happen inside one kernel, where no stream barrier can go.
  if (algorithm == Algorithm::kPackets &&
      call.part_bytes() >
          coll::part_capacity(view_, call.parts_sent(view_), coll::Packets::kExpansion)) {
    return false;
  }
  return !capture_of(stream);
}

// Steps go into as few kernels as possible. A kernel ends early only for a stream barrier, which
// follows each announcement so that the next kernel finds the headers there, or for the leader's
// grid.
void CudaTeam::enqueue(const coll::Call& call, coll::Plan plan, CUstream stream) {
  const Algorithm algorithm = plan.algorithm;
  const Kernels& kernels = device_.kernels();
  const Kernels::Family& family = kernels.family_for(call, algorithm);
  const bool waits_in_stream = needs_stream_barriers(call, algorithm, stream);
  const bool has_exit_handshake = algorithm != Algorithm::kPackets && call.moves_data();

  CUfunction kernel = kernels.handshake;
  Device::Grid grid{.threads = 64};
  if (algorithm == Algorithm::kPackets) {
    kernel = family.packets;
    grid = packet_grid(view_, call);
  } else if (algorithm == Algorithm::kDirect && call.moves_data()) {
    kernel = family.bulk;
    grid = direct_grid(view_, call, device_.placement().channels);
  }

  CollectiveLaunch launch{device_.kernel_context(), view_,          staging_, call, plan,
                          coll::kPostEntry,         output_of(call)};
  const auto flush = [&] {
    start(kernel, grid, stream, launch);
    launch.steps = 0;
  };
  const auto await = [&](coll::Steps step) {
    if (waits_in_stream) {
      flush();
      barrier_.pass(stream);
    }
    launch.steps |= step;
  };

  await(coll::kAwaitEntry);
  if (has_exit_handshake) {
    if (algorithm == Algorithm::kLeader && view_.rank == 0) {
      flush();
      lead(call, stream);
    }
    launch.steps |= coll::kWork | coll::kPostExit;
    await(coll::kAwaitExit);
  }
  flush();
}

}  // namespace sundog::cuda
