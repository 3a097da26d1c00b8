// NVSHMEM calls as plain data, so that one check serves every form of the API: the host, a GPU
// thread, a warp, a block, a stream and a graph differ only in how they perform a list of steps.
#pragma once

#include <nvshmem.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace checks {

enum class Verb {
  // Calls that exist in every form: perform.inc.
  kPut,
  kPutNbi,
  kGet,
  kGetNbi,
  kStridedPut,
  kStridedGet,
  kPutSignal,
  kPutSignalNbi,
  kBarrier,
  kBarrierAll,
  kSync,
  kSyncAll,
  kBroadcast,
  kFcollect,
  kAlltoall,
  kReduce,
  kReduceScatter,
  // Calls that one thread makes for its group.
  kFence,
  kQuiet,
  kSignal,
  kWait,
  // Local work.
  kCopy,  // of whole, aligned 16-byte units
  kDelay,
};

constexpr int kDestStride = 3;
constexpr int kSourceStride = 2;

struct Step {
  Verb verb;
  void* dest = nullptr;
  const void* source = nullptr;
  std::size_t count = 0;
  nvshmem_team_t team = NVSHMEM_TEAM_WORLD;
  int pe = 0;         // the peer, or the root's rank
  bool ints = false;  // the int form of the call, in place of the mem form
  int reduction = 0;  // an index into reductions()
  std::uint64_t* signal = nullptr;
  std::uint64_t value = 0;
  int signal_op = NVSHMEM_SIGNAL_SET;
};

struct Form {
  std::string name;
  std::size_t max_bytes;  // the largest buffer worth its time
  // Performs the steps back to back, and returns when all are done.
  std::function<void(const std::vector<Step>&)> perform;
};

// A type and an operation, with a model of them. A rank's operands follow from the seed.
struct Reduction {
  const char* name;
  std::size_t width;
  void (*write_operands)(std::uint8_t* bytes, std::size_t count, std::uint64_t seed, int rank);
  void (*write_results)(std::uint8_t* bytes, std::size_t count, std::uint64_t seed, int ranks);
};

// Defined by reductions.h, whose first entry is a float sum that shows the order of its additions.
const std::vector<Reduction>& reductions();
constexpr int kOrderSensitiveSum = 0;

}  // namespace checks
