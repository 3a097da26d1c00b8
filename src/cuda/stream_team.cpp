#include "cuda/stream_team.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "cuda/gpu_memory.h"
#include "cuda/peer_paths.h"
#include "cuda/sizing.h"
#include "topo/survey.h"

namespace sundog::cuda {
namespace {

using coll::Algorithm;

// From this much memory in all, one process is faster than several, in spite of two more launches.
constexpr std::size_t kLeaderFootprint = 32 << 20;

// A broadcast's root copies to itself faster than the driver does, if it has this many lanes.
constexpr unsigned kManyLanes = 32;

}  // namespace

StreamTeam::StreamTeam(const Device& device, ScratchPool& pool, Gates& gates, CudaGateway* gateway,
                       Team& team)
    : device_(device),
      gateway_(gateway),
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
  team.island().synchronize();  // every member's scratch is now clear
  if (team.is_world() && !device.placement().one_gpu && view_.size > 1) {
    probe_peer_paths(device, team.island(), lease_.members);
  }
  if (view_.size < team.size()) ferry_.emplace(device, *gateway, team, Ferry::Serves::kCollectives);
  may_overlap_ = device.kernels().can_overlap() && !device.placement().time_sliced && !ferry_;
}

StreamTeam::~StreamTeam() {
  const ContextScope scope(device_.context());
  own_stream_.reset();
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
  if (!stream && can_lead_from_host(call)) {
    if (view_.rank == 0) {
      lead(call, queue);
      device_.complete(queue);
    }
    team_.synchronize();
    return Algorithm::kLeader;
  }
  const Algorithm algorithm = ferry_ ? Algorithm::kTwoLevels : choose(call);
  if (ferry_) {
    Device::launch(device_.kernels().dock, dock_grid(call), queue,
                   DockLaunch{device_.site(), ferry_->berth(), call, output_of(call)});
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
  coll::Links links = links_for(device_.placement(), team.size());
  GpuMemory memory(device_);
  link_memory_ = allocate_links(team, memory, links);
  links_ = links;
  messages_.emplace(device_, gateway_, whole, view_, links_, may_overlap_);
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

void StreamTeam::exchange(std::span<const coll::Message> messages, void* stream) {
  const ContextScope scope(device_.context());
  messages_->enqueue(messages, static_cast<CUstream>(stream));
}

void StreamTeam::start(CUfunction kernel, Device::Grid grid, CUstream stream,
                       const CollectiveLaunch& launch) const {
  Device::launch(kernel, grid, stream, launch, Device::start_on(stream, may_overlap_));
}

// A team without links is a SHMEM job's, which ends when a call fails. The root of a broadcast in
// place has its result from the start.
Output StreamTeam::output_of(const coll::Call& call) const {
  const coll::TeamView& whole = team_.view();
  const bool has_result = call.kind == coll::Kind::kBroadcast && call.root == whole.rank &&
                          call.dest.address == call.source.address;
  if (!messages_ || !call.receives(whole) || has_result) return {};
  return {reinterpret_cast<std::uint64_t*>(view_.scratch + coll::scratch::kExitCounts),
          call.dest.address, call.dest_bytes(whole)};
}

void StreamTeam::enqueue_linked(coll::Call call, Algorithm algorithm, CUstream stream) const {
  const bool is_staged = algorithm == Algorithm::kStaged;
  if (is_staged && call.kind == coll::Kind::kBroadcast && call.root == view_.rank &&
      links_.lanes < kManyLanes &&
      copy_by_driver(call.dest.address, call.source.address, call.part_bytes(), stream)) {
    call.dest = call.source;
  }
  coll::Links links = links_;
  links.discards = overflows_cache(device_.placement(), call.source_bytes(view_));
  start(device_.kernels().family_for(call, algorithm).bulk,
        linked_grid(call, is_staged ? links_.lanes : links_.pipe_lanes), stream,
        CollectiveLaunch{device_.site(), view_, links, call, algorithm, coll::kAllSteps,
                         output_of(call)});
}

Algorithm StreamTeam::choose(const coll::Call& call) const {
  const Algorithm algorithm = coll::choose(view_, links_, call, packet_traffic_for(view_, call));
  if (algorithm != Algorithm::kDirect || !call.moves_data() || !device_.placement().one_gpu) {
    return algorithm;
  }
  const std::size_t footprint = (call.source_bytes(view_) + call.dest_bytes(view_)) * view_.size;
  const bool leads = view_.forced == Algorithm::kLeader ||
                     (view_.forced != Algorithm::kDirect && footprint >= kLeaderFootprint);
  return leads ? Algorithm::kLeader : Algorithm::kDirect;
}

// Collective. Hosts meet far more cheaply than kernels, and once they have, all buffers are ready.
// Packets would take buffers at different offsets, so that is no error here.
bool StreamTeam::can_lead_from_host(const coll::Call& call) const {
  if (!device_.placement().one_gpu || !call.moves_data()) return false;
  using Offsets = std::array<std::size_t, 2>;
  constexpr std::size_t kNowhere = SIZE_MAX;
  const bool is_fit = view_.forced != Algorithm::kDirect && call.part_bytes() != 0 &&
                      coll::choose(view_, call, 0) == Algorithm::kDirect;
  const Offsets own{is_fit ? call.dest.offset : kNowhere,
                    call.is_nested(view_) ? kNowhere : call.source.offset};
  return std::ranges::count(team_.allgather(own), own) == view_.size && is_fit;
}

// Does the work of every member, in a grid that waits for nobody.
void StreamTeam::lead(const coll::Call& call, CUstream stream) const {
  start(device_.kernels().family_for(call, Algorithm::kLeader).bulk, leader_grid(view_, call),
        stream,
        CollectiveLaunch{device_.site(), view_, links_, call, Algorithm::kLeader, coll::kWork});
}

bool StreamTeam::needs_gates(const coll::Call& call, Algorithm algorithm, CUstream stream) const {
  if (!device_.placement().time_sliced || view_.size == 1) return false;
  // The rounds of a long message happen inside one kernel, where no gate can go.
  if (algorithm == Algorithm::kPackets &&
      call.part_bytes() >
          coll::part_capacity(view_, call.parts_sent(view_), coll::Packets::kExpansion)) {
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
  const bool has_second_meeting = algorithm != Algorithm::kPackets && call.moves_data();

  CUfunction kernel = kernels.meet;
  Device::Grid grid{.threads = 64};
  if (algorithm == Algorithm::kPackets) {
    kernel = family.packets;
    grid = packet_grid(view_, call);
  } else if (algorithm == Algorithm::kDirect && call.moves_data()) {
    kernel = family.bulk;
    grid = direct_grid(view_, call, device_.placement().lanes);
  }

  CollectiveLaunch launch{device_.site(), view_,       links_,         call,
                          algorithm,      coll::kOpen, output_of(call)};
  const auto flush = [&] {
    start(kernel, grid, stream, launch);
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
      lead(call, stream);
    }
    launch.steps |= coll::kWork | coll::kLeave;
    await(coll::kClose);
  }
  flush();
}

}  // namespace sundog::cuda
