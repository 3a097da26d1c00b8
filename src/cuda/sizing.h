// How many blocks, threads and bytes of scratch a team's work gets. Members that must agree do.
#pragma once

#include <optional>
#include <span>

#include "core/message_queues.h"
#include "cuda/device.h"
#include "cuda/sharing/launch.h"

namespace sundog::cuda {

// All but their memory.
coll::Staging staging_for(const Placement& placement, int members, unsigned max_blocks);
// What ranks that share a GPU have besides.
unsigned half_of_leaders_stage(const Placement& placement);
unsigned long_slot_bytes(int members);
bool should_wait_in_stream(const Placement& placement, std::size_t bytes);

// For messages on a shared GPU: whether one block may take them, and what they need if not.
bool fit_one_block(std::span<const coll::Message> messages);
struct Passes {
  int count = 1;          // wide kernels that are likely to find something to copy
  std::size_t bytes = 0;  // of all the messages
  bool has_rendezvous = false;
  bool has_receives = false;
};
Passes passes_for(const QueuedMessages& queued, unsigned slot_bytes);

// The limit up to which a call goes by packets.
std::size_t packet_traffic_for(const coll::TeamView& team, const coll::Call& call);

Device::Grid packet_grid(const coll::TeamView& team, const coll::Call& call);
Device::Grid direct_grid(const coll::TeamView& team, const coll::Call& call,
                         unsigned most_channels);
// The blocks of these three depend on no other rank.
Shares leader_shares(const Placement& placement, const coll::TeamView& team,
                     const coll::Call& call);
Device::Grid copy_grid(const Placement& placement, std::size_t bytes);
Device::Grid halo_grid(const Placement& placement, int tiles);
Device::Grid staging_grid(const coll::Call& call, unsigned most_channels);
Device::Grid proxy_grid(const coll::Call& call, unsigned blocks);
// For coll::carry_brief(), if it can take these messages, of which there are some.
std::optional<Device::Grid> brief_grid(const coll::Staging& staging, const QueuedMessages& queued);
// Those to peers that are not mapped have a block of their own.
Device::Grid message_grid(const coll::Staging& staging, std::span<const coll::Message> near,
                          bool has_far);

}  // namespace sundog::cuda
