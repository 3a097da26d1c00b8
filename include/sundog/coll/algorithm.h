// The one table of collective algorithms. SUNDOG_ALGORITHM, the log, the kernel launcher and
// `sundog bench` all read it. docs/algorithms.md describes each.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sundog::coll {

enum class Kind : std::uint8_t {
  kBroadcast,
  kAllreduce,
  kReduceScatter,
  kAllgather,
  kAlltoall,
  kReduce,
  kGather,
  kScatter,
  kBarrier,
};

enum class Algorithm : std::uint8_t {
  kAuto,  // only as a setting
  kPackets,
  kDirect,
  kLeader,
  kOneShot,
  kTwoShot,
  kRing,
  kTree,
  kTwoLevels,
};

// What an algorithm passes its data through. That says which teams can use it, and how many blocks
// its kernel gets.
enum class Path : std::uint8_t {
  kMailboxes,  // which every team has
  kBuffers,    // the peers' own, which must be symmetric
  kStages,     // this and the next are in a communicator's Staging
  kFifos,
  kNetwork,
};

// Where a user can name an algorithm.
enum class Offered : std::uint8_t { kNowhere, kAsSetting, kInBenchToo };

template <class... Kinds>
constexpr unsigned set_of(Kinds... kinds) {
  return ((1U << static_cast<unsigned>(kinds)) | ...);
}

struct AlgorithmInfo {
  static constexpr unsigned kAllKinds = set_of(Kind::kBarrier) - 1;  // that move data
  static constexpr unsigned kTreeKinds = set_of(Kind::kBroadcast, Kind::kReduce, Kind::kAllreduce);

  Algorithm algorithm;
  const char* name;
  Path path;
  unsigned kinds;
  Offered offered;

  constexpr bool serves(Kind kind) const { return (kinds & set_of(kind)) != 0; }
  constexpr bool needs_staging() const { return path == Path::kStages || path == Path::kFifos; }
};

// To users, one-shot and two-shot are one algorithm, whose form depends on the size.
inline constexpr AlgorithmInfo kAlgorithms[] = {
    {Algorithm::kAuto, "auto", Path::kMailboxes, 0, Offered::kInBenchToo},
    {Algorithm::kPackets, "packets", Path::kMailboxes, AlgorithmInfo::kAllKinds,
     Offered::kAsSetting},
    {Algorithm::kDirect, "direct", Path::kBuffers, AlgorithmInfo::kAllKinds, Offered::kInBenchToo},
    {Algorithm::kLeader, "leader", Path::kBuffers, AlgorithmInfo::kAllKinds, Offered::kAsSetting},
    {Algorithm::kOneShot, "staged", Path::kStages, AlgorithmInfo::kAllKinds, Offered::kInBenchToo},
    {Algorithm::kTwoShot, "staged", Path::kStages, set_of(Kind::kAllreduce), Offered::kNowhere},
    {Algorithm::kRing, "ring", Path::kFifos,
     AlgorithmInfo::kTreeKinds | set_of(Kind::kAllgather, Kind::kReduceScatter),
     Offered::kInBenchToo},
    {Algorithm::kTree, "tree", Path::kFifos, AlgorithmInfo::kTreeKinds, Offered::kInBenchToo},
    {Algorithm::kTwoLevels, "two levels", Path::kNetwork, AlgorithmInfo::kAllKinds,
     Offered::kNowhere},
};
constexpr std::size_t kAlgorithmCount = sizeof kAlgorithms / sizeof *kAlgorithms;

constexpr const AlgorithmInfo& info_of(Algorithm algorithm) {
  return kAlgorithms[static_cast<std::size_t>(algorithm)];
}

constexpr bool are_in_order(std::size_t row = 0) {
  return row == kAlgorithmCount ||
         (static_cast<std::size_t>(kAlgorithms[row].algorithm) == row && are_in_order(row + 1));
}
static_assert(are_in_order(), "give each algorithm a row, in the order of the enumeration");

}  // namespace sundog::coll
