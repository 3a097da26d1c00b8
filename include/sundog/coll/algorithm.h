#pragma once

#include <cstdint>

namespace sundog::coll {

enum class Algorithm : std::uint8_t {
  kAuto,
  kPackets,  // data travels through the team's mailboxes with its flags: one hop, any buffers
  kDirect,   // each PE loads from and stores to its peers' buffers, between two handshakes
  kLeader,   // as kDirect, but one PE does the work of all: for a stream on a shared GPU
  // For a team with staging, whose buffers no peer can reach:
  kStaged,  // data passes through scratch that stays in the cache, in many channels
  kRing,    // each PE talks only to its neighbours
  kTree,    // each PE talks only to its parent and children
  // For a team whose members do not all map each other:
  kTwoLevels,  // the host's, within nodes and then across them
};

}  // namespace sundog::coll
