// The sizes that depend on the hardware. PEs choose algorithms by them, so all must agree.
#pragma once

#include <cstddef>

namespace sundog::arch {

// How many bytes a group may have to read from mailboxes before direct loads are faster.
constexpr std::size_t kCpuPacketTraffic = 4 << 10;
constexpr std::size_t kCrowdedPacketTraffic = 16 << 10;  // there a second handshake costs far more
constexpr std::size_t kThreadPacketTraffic = 256;
constexpr std::size_t kWarpPacketTraffic = 4 << 10;
constexpr std::size_t kBlockPacketTraffic = 32 << 10;
constexpr std::size_t kStreamPacketTraffic = 64 << 10;  // its block has up to 1,024 threads
constexpr std::size_t kStreamPacketTrafficPerMember = 16 << 10;  // and must write them as well

// What a channel passes through its scratch at once. All channels' together must stay in the cache.
constexpr unsigned kCpuStageBytes = 64 << 10;
constexpr unsigned kStageBytesOfAGpu = 26 << 20;

// How many bytes a team may read in all before an allreduce through scratch is faster in two shots.
constexpr std::size_t kCpuOneShotTraffic = 64 << 10;
constexpr std::size_t kGpuOneShotTraffic = 16 << 20;

// The most that a GPU group takes of a buffer at once. With neighbouring blocks on neighbouring
// tiles, the GPU works in few pages at a time.
constexpr std::size_t kGpuTile = 96 << 10;

// The same for a leader's small blocks, and the longest buffer of a call that one block does
// better.
constexpr std::size_t kLeaderTile = 8 << 10;
constexpr std::size_t kOneBlockBytes = 32 << 10;

constexpr std::size_t kCpuLine = 64;
// The longest copy whose lines a CPU claims beforehand, and how far its reductions prefetch.
constexpr std::size_t kCpuClaimBytes = 4 << 10;
constexpr std::size_t kCpuLookAhead = 1536;
// The shortest copy whose stores bypass a CPU's caches.
constexpr std::size_t kCpuStreamedBytes = 32 << 20;

// What a warp has in flight in a copy.
constexpr unsigned kRunBytes = 4 << 10;

// The largest team whose reductions can run on a stream.
constexpr int kMaxGpuTeam = 256;

}  // namespace sundog::arch
