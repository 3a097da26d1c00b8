// How many blocks, threads and bytes of scratch a team's work gets. Members that must agree do.
#pragma once

#include <span>

#include "cuda/device.h"

namespace sundog::cuda {

// All but their memory.
coll::Staging staging_for(const Placement& placement, int members);

// Whether the members share a cache that is too small for them, if each passes so much through it.
bool overflows_cache(const Placement& placement, std::size_t bytes_each);
// The most that can be on its way to this member at once, given the first message of each queue.
std::size_t bytes_in_fifos(const coll::Staging& staging, std::span<const coll::Message> firsts);

// The limit up to which a call goes by packets.
std::size_t packet_traffic_for(const coll::TeamView& team, const coll::Call& call);

Device::Grid packet_grid(const coll::TeamView& team, const coll::Call& call);
Device::Grid direct_grid(const coll::TeamView& team, const coll::Call& call,
                         unsigned most_channels);
Device::Grid leader_grid(const coll::TeamView& team, const coll::Call& call);
Device::Grid staging_grid(const coll::Call& call, unsigned most_channels);
Device::Grid proxy_grid(const coll::Call& call);
Device::Grid brief_grid(const coll::Staging& staging, std::span<const coll::Message> messages);
// Those to peers that are not mapped have a block of their own.
Device::Grid message_grid(const coll::Staging& staging, std::span<const coll::Message> near,
                          bool has_far);

}  // namespace sundog::cuda
