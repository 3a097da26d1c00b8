#include "cuda/sharing/leader_launcher.h"

#include "cuda/sizing.h"

namespace sundog::cuda {
namespace {

// Whether a leader could overwrite some of the source before it has read that.
bool overlaps(const coll::Call& call, const coll::TeamView& team) {
  if (!call.sends(team) || !call.receives(team)) return false;
  const char* const source = call.source.address;
  const char* const dest = call.dest.address;
  const std::size_t own_part = team.rank * call.part_bytes();
  const bool is_in_place =
      call.kind != coll::Kind::kAlltoall &&
      source + (call.scatters() ? own_part : 0) == dest + (call.gathers() ? own_part : 0);
  return !is_in_place && std::max(source, dest) < std::min(source + call.source_bytes(team),
                                                           dest + call.dest_bytes(team));
}

}  // namespace

void LeaderLauncher::enqueue(const coll::Call& call, coll::Plan plan, const Output& output,
                             CUstream stream, Queueing queueing) const {
  LeaderLaunch launch = launch_for(call);
  launch.output = output;
  // Packets, which a leader replaces where processes take turns, allow any offsets.
  launch.compares_offsets = !sharing_.buffers && plan.reason != coll::Reason::kTakingTurns;
  const int* const word = sharing_.word_for(call.longest_buffer(team_), queueing);
  if (!sharing_.buffers || share_buffers(launch, stream))
    return enqueue_round(launch, word, stream);

  launch.shares.patience = 0;  // or a late peer would cost that much for every tile
  launch.range.end = std::min<std::size_t>(launch.tile, call.part_bytes());
  if (sharing_.may_block(queueing)) return enqueue_tiles(launch, word, stream);
  launch.mode = LeaderLaunch::kStagedWhole;
  start(sharing_.device.kernels().leader_for(call), {.threads = kSharingThreads}, stream, launch);
}

void LeaderLauncher::enqueue_work(const coll::Call& call, CUstream stream) const {
  LeaderLaunch launch = launch_for(call);
  launch.mode = LeaderLaunch::kMetOnHost;
  for (int rank = 0; call.is_nested(team_) && rank < team_.size; rank++) {
    launch.buffers[rank].first = call.dest.offset + rank * call.part_bytes();
  }
  enqueue_round(launch, nullptr, stream);
}

LeaderLaunch LeaderLauncher::launch_for(const coll::Call& call) const {
  const unsigned parts = call.scatters() || call.gathers() ? team_.size : 1;
  LeaderLaunch launch{
      .context = sharing_.device.kernel_context(),
      .team = team_,
      .call = call,
      .output = {},
      .first_state = reinterpret_cast<LeaderState*>(first_scratch_ + coll::scratch::kLeader),
      .wait_words = sharing_.stream_waits.for_kernels(nullptr),
      .stages = sharing_.stages,
      .tile = sharing_.stages.half_bytes / parts / 128 * 128,
      .shares = leader_shares(sharing_.device.placement(), team_, call),
      .mode = LeaderLaunch::kInPlace,
      .compares_offsets = false,
      .range = {0, call.part_bytes()},
      .buffers = {}};
  std::fill_n(launch.buffers, team_.size, arch::WordPair{call.source.offset, call.dest.offset});
  return launch;
}

// Returns whether every member can lead with this one's buffers as they are.
bool LeaderLauncher::share_buffers(LeaderLaunch& launch, CUstream stream) const {
  const coll::Call& call = launch.call;
  if (call.part_bytes() == 0) return true;
  if ((call.scales() && !call.is_scaled_in_place()) || overlaps(call, team_)) return false;
  const bool is_captured = capture_of(stream).has_value();
  const auto share = [&](const coll::Buffer& buffer, std::size_t bytes, auto field) {
    std::array<char*, kMaxSharingTeam> addresses;
    if (!sharing_.buffers->exports().share(buffer.address, bytes, is_captured, 0,
                                           std::span(addresses).first(team_.size))) {
      return false;
    }
    for (int rank = 0; rank < team_.size; rank++) {
      launch.buffers[rank].*field = arch::address_of(addresses[rank]);
    }
    return true;
  };
  return (!call.sends(team_) ||
          share(call.source, call.source_bytes(team_), &arch::WordPair::first)) &&
         (!call.receives(team_) ||
          share(call.dest, call.dest_bytes(team_), &arch::WordPair::second));
}

// The last kernel of a call is the one to fill its output, if it fails.
void LeaderLauncher::enqueue_round(LeaderLaunch launch, const int* word, CUstream stream) const {
  const Kernels& kernels = sharing_.device.kernels();
  const Output output = word != nullptr ? std::exchange(launch.output, {}) : Output{};
  launch.wait_words = sharing_.stream_waits.for_kernels(word);
  start(kernels.leader_for(launch.call), {launch.shares.count + 1, kSharingThreads}, stream,
        launch);
  if (word == nullptr) return;
  sharing_.stream_waits.enqueue_wait(*word, stream);
  launch.output = output;
  Device::launch(kernels.await_leader, {.threads = 32}, stream, launch);
}

// Once all have arrived for the first tile, nobody waits for long.
void LeaderLauncher::enqueue_tiles(LeaderLaunch launch, const int* word, CUstream stream) const {
  const std::size_t part = launch.call.part_bytes();
  const Output output = std::exchange(launch.output, {});
  const Device::Grid grid = copy_grid(
      sharing_.device.placement(),
      std::min<std::size_t>(launch.call.longest_buffer(team_), launch.stages.half_bytes) * 2);
  launch.mode = LeaderLaunch::kStagedTile;
  while (launch.range.at < part) {
    start(sharing_.device.kernels().stage_tiles, grid, stream, launch);
    enqueue_round(launch, std::exchange(word, nullptr), stream);
    launch.range = {launch.range.end, std::min(launch.range.end + launch.tile, part)};
  }
  launch.output = output;
  start(sharing_.device.kernels().stage_tiles, grid, stream, launch);
}

void LeaderLauncher::start(CUfunction kernel, Device::Grid grid, CUstream stream,
                           const LeaderLaunch& launch) const {
  Device::launch(kernel, grid, stream, launch, sharing_.device.start_on(stream));
}

}  // namespace sundog::cuda
