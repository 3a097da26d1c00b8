#include "cuda/sizing.h"

#include <algorithm>

namespace sundog::cuda {
namespace {

// A channel is worth its handshakes from this much work on.
constexpr std::size_t kBytesPerChannel = 4 << 10;

// These grow with the GPU, in bytes for each of its multiprocessors.
constexpr unsigned kHalfOfLeadersStage = 48 << 10;
constexpr std::size_t kLongestCallOfAThread = 64 << 10;
constexpr std::size_t kLongCopy = 512 << 10;

// Programs count on NCCL taking a send of 1 MB before its receive is called, so these do not shrink
// with the GPU or its partition.
constexpr unsigned kLongSlotsOfARank = 16 << 20;
constexpr unsigned kLongSlotsOnCpuTarget = 512 << 10;

// The most shares of a call on a partitioned GPU. With kMaxShares, a long allreduce on 2 or 4
// partitions of an H200 takes some 8% longer.
constexpr unsigned kMostOwnShares = kMaxShares * 3 / 4;
// For Shares::patience: about what one partition moves, and the longest wait in nanoseconds.
constexpr std::size_t kBytesPerNanosecond = 1000;
constexpr std::size_t kMostPatience = 10'000'000;

// Stages go in steps of one run of a copy for each warp. A rank's share keeps all of its scratch
// under 64 MiB, and a pair's stages in the cache.
constexpr unsigned kStageStep = kMaxThreadsPerBlock / 32 * arch::kRunBytes;
constexpr unsigned kMaxStageSteps = 6;
constexpr unsigned kStageBytesOfARank = 10 << 20;

// One run of a copy for each warp fills a FIFO's slot. Many long messages are worth more warps.
constexpr unsigned kMessageThreads = 512;
constexpr std::size_t kBusyChannelBytes = 4 * coll::ChunkFifo::kSlotBytes;

// Each channel has a FIFO to every member, so this bounds their memory.
constexpr unsigned kMaxFifos = 128;
// A receive holds its channels' multiprocessors while it waits, and a pipeline posts several at
// once.
constexpr unsigned kMaxFifoChannels = 32;

// The length of the range that a rank's channels divide among them.
std::size_t work_of_a_rank(const coll::TeamView& team, const coll::Call& call) {
  return call.kind == coll::Kind::kAllreduce ? call.part_bytes() / team.size : call.part_bytes();
}

unsigned blocks_for(std::size_t bytes, std::size_t bytes_each, unsigned most) {
  return std::clamp<std::size_t>(arch::divide_up(bytes, bytes_each), 1, most);
}

bool is_long(const Placement& placement, std::size_t bytes) {
  return bytes > placement.multiprocessors * kLongestCallOfAThread;
}

// Channels are few, so once all are in use they get more threads.
Device::Grid channels_for(std::size_t bytes, std::size_t bytes_each, unsigned most) {
  return {blocks_for(bytes, bytes_each, most),
          bytes > 2 * bytes_each * most ? kMaxThreadsPerBlock : kThreadsPerBlock};
}

// For a kernel that never waits, on a shared GPU. Every rank's grid starts, and beyond a few dozen
// blocks each slows the others' first steps, so it must then have more to do.
unsigned wide_blocks_for(const Placement& placement, std::size_t bytes, std::size_t least_each) {
  constexpr unsigned kFew = 32;
  const unsigned most =
      placement.multiprocessors * (is_long(placement, bytes) ? kSharingBlocks : 2);
  return std::min(most, std::max(blocks_for(bytes, least_each, kFew),
                                 blocks_for(bytes, 4 * least_each, kMaxShares)));
}

// A handshake costs as much as passing some 100 KiB, so the fewer the channels, the larger their
// stages.
unsigned stage_bytes_for(const Placement& placement, unsigned channels) {
  const unsigned of_a_rank =
      std::min(kStageBytesOfARank, arch::kStageBytesOfAGpu / placement.sharers);
  return std::clamp(of_a_rank / channels / kStageStep, 1U, kMaxStageSteps) * kStageStep;
}

}  // namespace

coll::Staging staging_for(const Placement& placement, int members, unsigned max_blocks) {
  const unsigned channels = std::min(placement.channels, max_blocks);
  return {
      .channels = channels,
      .fifo_channels = std::clamp(kMaxFifos / members, 1U, std::min(channels, kMaxFifoChannels)),
      .stage_bytes = stage_bytes_for(placement, channels)};
}

unsigned half_of_leaders_stage(const Placement& placement) {
  return placement.multiprocessors * kHalfOfLeadersStage;
}

unsigned long_slot_bytes(int members) {
  constexpr unsigned kStep = coll::ChunkFifo::kSlotBytes;
  const unsigned slots = coll::ChunkFifo::kSlots * members;
  const unsigned bytes = is_cpu_target() ? kLongSlotsOnCpuTarget : kLongSlotsOfARank;
  return std::max(bytes / slots / kStep, 2U) * kStep;
}

// A thread wakes sooner, but without MPS it would use up its process's turn.
bool should_wait_in_stream(const Placement& placement, std::size_t bytes) {
  return placement.time_sliced || is_long(placement, bytes);
}

bool fit_one_block(std::span<const coll::Message> messages) {
  std::size_t bytes = 0;
  for (const coll::Message& message : messages) {
    if (message.bytes > kLongestShortMessage) return false;
    bytes += message.bytes;
  }
  return bytes <= 16 * arch::kOneBlockBytes;
}

// A queue's messages move one after another. One that goes through a FIFO may have to wait for its
// peer before a pass can copy it, while at a rendezvous the peer would do the copy. Where a set
// both sends and receives, its peers' sets mostly do too, and then medium messages meet as long
// ones do.
Passes passes_for(const QueuedMessages& queued, unsigned slot_bytes) {
  // The driver takes about a thousand launches before it holds up the host.
  constexpr std::size_t kMostPasses = 600;
  const auto sends = std::ranges::count(queued.all, true, &coll::Message::is_send);
  Passes passes{.has_receives = sends < std::ssize(queued.all)};
  const std::size_t longest_by_fifo =
      passes.has_receives && sends > 0 ? kLongestShortMessage : slot_bytes;
  for (int queue = 0; queue < queued.queues; queue++) {
    std::size_t count = queued.all[queue].bytes > longest_by_fifo ? 0 : 1;
    for (int index = queue; index >= 0; index = queued.all[index].next) {
      const coll::Message& message = queued.all[index];
      if (message.bytes > longest_by_fifo && message.at_peer == nullptr) {
        count += message.bytes > slot_bytes ? message.bytes / slot_bytes + 2 : 2;
      }
      count += message.bytes > kMostBytesOfLastBlock ? 1 : 0;
      passes.bytes += message.bytes;
      passes.has_rendezvous |= message.bytes > kLongestShortMessage;
    }
    passes.count = std::max(passes.count, static_cast<int>(std::min(count, kMostPasses)));
  }
  return passes;
}

// In an allreduce the one block writes a single part and stores a single result. Other calls give
// it more to do, so it falls behind the channels sooner: soonest where it both writes and stores
// all of the traffic.
std::size_t packet_traffic_for(const coll::TeamView& team, const coll::Call& call) {
  const std::size_t traffic =
      std::min(arch::kStreamPacketTraffic, arch::kStreamPacketTrafficPerMember * team.size);
  if (call.kind == coll::Kind::kAllreduce) return traffic;
  const bool moves_all_twice =
      call.kind == coll::Kind::kBroadcast || call.kind == coll::Kind::kAlltoall;
  return traffic / (moves_all_twice ? 4 : 2);
}

// A thread for each packet, and a warp to spare for the headers.
Device::Grid packet_grid(const coll::TeamView& team, const coll::Call& call) {
  const unsigned warps = blocks_for(call.source_bytes(team), 32 * 8, 32) + 1;
  return {.threads = std::min(kMaxPacketThreads, 32 * warps)};
}

Device::Grid direct_grid(const coll::TeamView& team, const coll::Call& call,
                         unsigned most_channels) {
  return channels_for(work_of_a_rank(team, call), kBytesPerChannel, most_channels);
}

// A member's patience is about the time that the call would lose if it had a single leader.
Shares leader_shares(const Placement& placement, const coll::TeamView& team,
                     const coll::Call& call) {
  const std::size_t bytes = call.longest_buffer(team);
  const unsigned size = team.size;
  if (placement.is_partitioned && call.moves_data() && is_long(placement, bytes)) {
    const unsigned own =
        std::min(wide_blocks_for(placement, bytes / size, arch::kRunBytes), kMostOwnShares / size);
    const std::size_t patience = std::min(bytes * size / kBytesPerNanosecond, kMostPatience);
    return {own * size, own, static_cast<std::uint32_t>(patience)};
  }
  const unsigned tasks = call.moves_data() ? coll::count_tasks(call.kind, size) : 1;
  return {tasks * std::max(wide_blocks_for(placement, bytes, arch::kRunBytes) / tasks, 1U)};
}

// Its blocks hold their places while block 0 plans. With one for each multiprocessor, other ranks'
// grids can copy meanwhile; only a long copy gains more by filling the GPU.
Device::Grid copy_grid(const Placement& placement, std::size_t bytes) {
  const bool fills_gpu = bytes > placement.multiprocessors * kLongCopy;
  const unsigned blocks = wide_blocks_for(placement, bytes, 4 * arch::kLeaderTile);
  return {fills_gpu ? blocks : std::min(blocks, placement.multiprocessors), kSharingThreads};
}

// Sharers fill the GPU together, and more blocks would only push each other's lines out of the
// cache.
Device::Grid halo_grid(const Placement& placement, int tiles) {
  const unsigned most = placement.multiprocessors * (placement.is_shared ? 1 : kHaloBlocks);
  return {std::min<unsigned>(tiles, most), kThreadsPerBlock};
}

Device::Grid staging_grid(const coll::Call& call, unsigned most_channels) {
  const bool has_many_parts = call.scatters() || call.gathers();
  return channels_for(call.part_bytes(), kBytesPerChannel / (has_many_parts ? 2 : 1),
                      most_channels);
}

Device::Grid proxy_grid(const coll::Call& call, unsigned blocks) {
  return {blocks, channels_for(call.part_bytes(), kBytesPerChannel, 1).threads};
}

// A lone channel has all of a message, and makes up for that with a warp for each run of it.
std::optional<Device::Grid> brief_grid(const coll::Staging& staging, const QueuedMessages& queued) {
  const auto count = static_cast<unsigned>(queued.all.size());
  if (count > kFewMessages || std::ssize(queued.all) != queued.queues) return std::nullopt;
  const std::size_t longest = std::ranges::max(queued.all, {}, &coll::Message::bytes).bytes;
  const bool is_lone = staging.fifo_channels == 1;
  const std::size_t most =
      is_lone ? coll::ChunkFifo::kSlotBytes : coll::Routes::kLeastTile * staging.fifo_channels;
  if (longest > most) return std::nullopt;
  const unsigned warps =
      is_lone ? blocks_for(longest, arch::kRunBytes, kMaxThreadsPerBlock / 32 / count) : 1;
  return Device::Grid{staging.fifo_channels, 32 * warps * count};
}

Device::Grid message_grid(const coll::Staging& staging, std::span<const coll::Message> near,
                          bool has_far) {
  std::size_t bytes = 0;
  for (const coll::Message& message : near) bytes += message.bytes;
  const bool is_busy = near.size() > 2 && bytes > kBusyChannelBytes * staging.fifo_channels;
  return {staging.fifo_channels + (has_far ? 1 : 0),
          is_busy ? kMaxThreadsPerBlock : kMessageThreads};
}

}  // namespace sundog::cuda
