#include "cuda/sizing.h"

#include <algorithm>

namespace sundog::cuda {
namespace {

// A channel is worth its handshakes from this much work on. A block of the leader's grid has none.
constexpr std::size_t kBytesPerChannel = 4 << 10;
constexpr std::size_t kBytesPerLeaderBlock = 8 << 10;

// The leader's blocks are small, so that their registers fill a multiprocessor with little left.
constexpr unsigned kLeaderThreads = 128;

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

// Channels are few, so once all are in use they get more threads.
Device::Grid channels_for(std::size_t bytes, std::size_t bytes_each, unsigned most) {
  return {blocks_for(bytes, bytes_each, most), 1,
          bytes > 2 * bytes_each * most ? kMaxThreadsPerBlock : kThreadsPerBlock};
}

// A handshake costs as much as passing some 100 KiB, so the fewer the channels, the larger their
// stages.
unsigned stage_bytes_for(const Placement& placement) {
  const unsigned of_a_rank =
      std::min(kStageBytesOfARank, arch::kStageBytesOfAGpu / placement.sharers);
  return std::clamp(of_a_rank / placement.channels / kStageStep, 1U, kMaxStageSteps) * kStageStep;
}

}  // namespace

coll::Staging staging_for(const Placement& placement, int members) {
  return {.channels = placement.channels,
          .fifo_channels =
              std::clamp(kMaxFifos / members, 1U, std::min(placement.channels, kMaxFifoChannels)),
          .stage_bytes = stage_bytes_for(placement)};
}

bool overflows_cache(const Placement& placement, std::size_t bytes_each) {
  return placement.one_gpu && bytes_each * placement.sharers > arch::kStageBytesOfAGpu;
}

std::size_t bytes_in_fifos(const coll::Staging& staging, std::span<const coll::Message> firsts) {
  const std::size_t most =
      std::size_t{staging.fifo_channels} * coll::ChunkFifo::kSlots * coll::ChunkFifo::kSlotBytes;
  std::size_t bytes = 0;
  for (const coll::Message& message : firsts) {
    if (!message.is_send) bytes += std::min(message.bytes, most);
  }
  return bytes;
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

Device::Grid leader_grid(const coll::TeamView& team, const coll::Call& call) {
  return {blocks_for(work_of_a_rank(team, call), kBytesPerLeaderBlock, 1 << 24),
          static_cast<unsigned>(team.size), kLeaderThreads};
}

Device::Grid staging_grid(const coll::Call& call, unsigned most_channels) {
  const bool has_many_parts = call.scatters() || call.gathers();
  return channels_for(call.part_bytes(), kBytesPerChannel / (has_many_parts ? 2 : 1),
                      most_channels);
}

Device::Grid proxy_grid(const coll::Call& call) {
  return channels_for(call.part_bytes(), kBytesPerChannel, 1);
}

// A warp for each message.
Device::Grid brief_grid(const coll::Staging& staging, std::span<const coll::Message> messages) {
  return {staging.fifo_channels, 1, static_cast<unsigned>(32 * messages.size())};
}

Device::Grid message_grid(const coll::Staging& staging, std::span<const coll::Message> near,
                          bool has_far) {
  std::size_t bytes = 0;
  for (const coll::Message& message : near) bytes += message.bytes;
  const bool is_busy = near.size() > 2 && bytes > kBusyChannelBytes * staging.fifo_channels;
  return {staging.fifo_channels + (has_far ? 1 : 0), 1,
          is_busy ? kMaxThreadsPerBlock : kMessageThreads};
}

}  // namespace sundog::cuda
