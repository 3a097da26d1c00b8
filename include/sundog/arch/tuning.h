// The sizes that depend on the hardware. PEs choose algorithms by them, so all must agree.
#pragma once

#include <cstddef>

namespace sundog::arch {

// How many bytes a group may have to read from mailboxes before direct loads are faster.
constexpr std::size_t kCpuPacketTraffic = 16 << 10;
constexpr std::size_t kThreadPacketTraffic = 256;
constexpr std::size_t kWarpPacketTraffic = 4 << 10;
constexpr std::size_t kBlockPacketTraffic = 32 << 10;

// The most that a GPU group takes of a buffer at once. With neighbouring blocks on neighbouring
// tiles, the GPU works in few pages at a time.
constexpr std::size_t kGpuTile = 32 << 10;

}  // namespace sundog::arch
