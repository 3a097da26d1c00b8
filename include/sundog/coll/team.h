// A team as the algorithms see it, and the layout of its scratch memory.
#pragma once

#include "sundog/arch/ordering.h"
#include "sundog/coll/algorithm.h"

namespace sundog::coll {

// A Message names its peer in 15 bits, as a Signature does its root.
constexpr int kMaxTeamSize = INT16_MAX;

struct alignas(16) Member {
  char* scratch;
  int pe;
  int slot;  // in the heap
};

struct ProxyMailbox;

// A team has one view for CPUs and one for GPUs, each with its own
// scratch, and nothing in a view ever changes: a CUDA graph may replay a copy of it.
struct TeamView {
  const Member* members = nullptr;  // by rank
  char* scratch = nullptr;          // this PE's own
  ProxyMailbox* mailbox = nullptr;  // in place of scratch, if the GPU cannot map all members
  int rank = -1;
  int size = 0;
  int slot = -1;
  Algorithm forced = Algorithm::kAuto;
  // Whether a message is written to each receiver's scratch, or once to the sender's. The first
  // keeps polling off the links between GPUs; the second is less work where memory is shared.
  bool pushes = false;
  std::uint16_t mailbox_lines = 0;  // the size of one sender's mailbox, in lines of 32 bytes

  SUNDOG_INLINE int rank_of(int world_pe) const {
    for (int candidate = 0; candidate < size; candidate++) {
      if (members[candidate].pe == world_pe) return candidate;
    }
    return -1;
  }
};

// The rank in `to` of the PE that has `rank` in `from`, or -1.
SUNDOG_INLINE int translate(const TeamView& from, int rank, const TeamView& to) {
  return rank >= 0 && rank < from.size ? to.rank_of(from.members[rank].pe) : -1;
}

// The layout of one PE's scratch for one team, which starts as zeros. Channels shake hands
// independently: a CPU thread or a user's kernel has channel 0, and each block of a stream
// collective has its own. Only channel 0's mailboxes have room for data.
namespace scratch {

constexpr int kChannels = 128;
constexpr int kMaxPushingPes = 16;
constexpr std::size_t kLine = 128;
constexpr std::size_t kHeaderBytes = sizeof(arch::WordPair);
constexpr std::size_t kDataMailboxBytes = 66 << 10;
constexpr std::size_t kChannelMailboxBytes = kMaxPushingPes * kHeaderBytes;

constexpr std::size_t kEpochs = 0;                            // Epochs for each channel
constexpr std::size_t kExitCounts = kEpochs + kChannels * 8;  // see cuda/failed_output.cuh
constexpr std::size_t kDataMailboxes = kExitCounts + kLine;   // two: even and odd epochs
constexpr std::size_t kChannelMailboxes = kDataMailboxes + 2 * kDataMailboxBytes;  // two a channel
constexpr std::size_t kLeader = kChannelMailboxes + 2 * kChannelMailboxBytes * kChannels;
constexpr std::size_t kLeaderBytes = 4 << 10;             // see cuda/sharing/launch.h
constexpr std::size_t kMembers = kLeader + kLeaderBytes;  // a GPU's copy
constexpr std::size_t kBytes = 256 << 10;

constexpr int kMaxMembers = (kBytes - kMembers) / sizeof(Member);

}  // namespace scratch

// Says which way messages go, and shares out the mailboxes to suit.
SUNDOG_INLINE void set_pushing(TeamView& team, bool pushes) {
  team.pushes = pushes;
  team.mailbox_lines =
      static_cast<std::uint16_t>(scratch::kDataMailboxBytes / (pushes ? team.size : 1) / 32);
}

}  // namespace sundog::coll
