#include "cuda/stream_team.h"

#include <algorithm>

namespace sundog::cuda {
namespace {

using coll::Algorithm;

// A lane is worth its meetings from this much work on. A block of the leader's grid has none.
constexpr std::size_t kBytesPerLane = 8 << 10;
constexpr std::size_t kBytesPerLeaderBlock = 16 << 10;

// From this much memory in all, one process is faster than several, in spite of two more launches.
constexpr std::size_t kLeaderFootprint = 64 << 20;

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
  view_.pushes = !device.placement().one_gpu && team.size() <= coll::scratch::kMaxPushingPes;
  check(driver().cuMemcpyAsync(device_pointer(view_.members), device_pointer(lease_.members.data()),
                               team.size() * sizeof(coll::Member), device.stream().get()),
        "copy a team to the GPU");
  device.stream().synchronize();
}

StreamTeam::~StreamTeam() {
  const ContextScope scope(device_.context());
  own_stream_.reset();
  pool_.give_back(lease_.block);
}

void StreamTeam::run(const coll::Call& call, Stream stream) {
  const ContextScope scope(device_.context());
  if (stream) return enqueue(call, static_cast<CUstream>(*stream));
  if (!own_stream_) own_stream_.emplace();
  enqueue(call, own_stream_->get());
  device_.complete(own_stream_->get());
}

Algorithm StreamTeam::choose(const coll::Call& call) const {
  const Algorithm algorithm = coll::choose(view_, call, arch::kBlockPacketTraffic);
  if (algorithm != Algorithm::kDirect || !call.moves_data() || !device_.placement().one_gpu) {
    return algorithm;
  }
  const std::size_t footprint = (call.source_bytes(view_) + call.dest_bytes(view_)) * view_.size;
  const bool leads = view_.forced == Algorithm::kAuto ? footprint >= kLeaderFootprint
                                                      : view_.forced == Algorithm::kLeader;
  return leads ? Algorithm::kLeader : Algorithm::kDirect;
}

bool StreamTeam::needs_gates(const coll::Call& call, Algorithm algorithm, CUstream stream) const {
  if (!device_.placement().time_sliced || view_.size == 1) return false;
  // The rounds of a long message happen inside one kernel, where no gate can go.
  const int parts = call.scatters() ? view_.size : 1;
  if (algorithm == Algorithm::kPackets &&
      call.part_bytes() > coll::part_capacity(view_, parts, coll::kPacketExpansion)) {
    return false;
  }
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(stream, &capture), "inspect the stream");
  return capture == CU_STREAM_CAPTURE_STATUS_NONE;
}

// Steps go into as few kernels as possible. A kernel ends early only for a gate, which follows each
// announcement so that the next kernel finds the headers there, or for the leader's grid.
void StreamTeam::enqueue(const coll::Call& call, CUstream stream) {
  const Device::Kernels& kernels = device_.kernels();
  const Algorithm algorithm = choose(call);
  const bool gated = needs_gates(call, algorithm, stream);
  const std::size_t work = work_of_a_rank(view_, call);
  const bool has_second_meeting = algorithm != Algorithm::kPackets && call.moves_data();

  CUfunction kernel = kernels.meet;
  Device::Grid grid{.threads = 64};
  if (algorithm == Algorithm::kPackets) {
    kernel = kernels.packets;
    grid = {};
  } else if (algorithm == Algorithm::kDirect && call.moves_data()) {
    kernel = kernels.direct;
    grid = {blocks_for(work, kBytesPerLane, device_.placement().lanes)};
  }

  CollectiveLaunch launch{device_.site(), view_, call, algorithm, coll::kOpen};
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
      Device::launch(kernels.lead, all, stream, launch);
    }
    launch.steps |= coll::kWork | coll::kLeave;
    await(coll::kClose);
  }
  flush();
}

}  // namespace sundog::cuda
