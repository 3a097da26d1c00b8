// Leader: the algorithm for large calls of PEs that share a GPU.
//
//   1. Arrive.   Each PE says where its buffers are.
//   2. Work.     The last to arrive loads from all the sources and stores to all the destinations,
//                with the whole GPU. It has nobody to wait for.
//   3. Release.  It tells the others, which have been waiting with one thread or in their streams.
//
// Cost: one arrival and one release. In an allreduce of n bytes on p PEs it reads pn and writes pn.
//
// Each share of the work takes these steps by itself, so PEs that arrive together all lead some.
// This is step 2. The others are in src/cuda/sharing/leader.cuh.
#pragma once

#include "sundog/arch/groups.h"
#include "sundog/coll/call.h"

namespace sundog::coll {

// A member's buffers, as the leader addresses them.
struct MemberBuffers {
  const char* source;
  char* dest;
  std::size_t pitch;  // from one part to the next
};

// The bytes from `at` to `end` of every part.
struct Range {
  std::size_t at;
  std::size_t end;
};

// The work falls into tasks, each with its own data: one for each result of a reduction, and one
// for each sender otherwise.
SUNDOG_ANYWHERE unsigned count_tasks(Kind kind, unsigned members) {
  const bool has_one = kind == Kind::kAllreduce || kind == Kind::kReduce ||
                       kind == Kind::kBroadcast || kind == Kind::kScatter;
  return has_one ? 1 : members;
}

// The share `index` of `shares` in one task. Sources are read before their results are written, so
// the calls that NCCL allows in place are safe.
template <class Group, class AnyReduction>
SUNDOG_INLINE void lead_task(const Group& group, const Call& call, AnyReduction reduction,
                             const MemberBuffers* members, int size, Range range, int task,
                             unsigned index, unsigned shares) {
  const int receivers = call.has_one_receiver() || call.kind == Kind::kReduceScatter ? 1 : size;
  const int first_receiver = receivers > 1 ? 0 : call.has_one_receiver() ? call.root : task;
  const std::size_t tile = arch::kLeaderTile * (receivers == 1 && !call.reduces() ? 2 : 1);
  const auto tiles = arch::Tiles::share(range.end - range.at, index, shares, tile);

  if (call.reduces()) {
    const auto dest_of = [&](int i) { return members[first_receiver + i].dest + range.at; };
    const auto source_of = [&](int i) {
      return members[i].source + task * members[i].pitch + range.at;
    };
    return reduce_scaled(group, reduction, arch::buffers(receivers, dest_of),
                         arch::buffers(size, source_of), tiles, call.scaling);
  }

  const MemberBuffers& from = members[call.has_one_sender() ? call.root : task];
  tiles.for_each([&](std::size_t at, std::size_t length) SUNDOG_LAMBDA {
    arch::copy_each<arch::Passing::kNeither>(group, receivers, length, [&](int i) {
      const MemberBuffers& to = members[first_receiver + i];
      return arch::Piece{to.dest + task * to.pitch + range.at + at,
                         from.source + (call.scatters() ? i * from.pitch : 0) + range.at + at,
                         length};
    });
  });
}

}  // namespace sundog::coll
