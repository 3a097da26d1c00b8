// A random NCCL program, as one list of actions for all ranks. Each rank plays its own, and the
// model plays them all in the order of the list.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace random_nccl {

using Word = std::uint32_t;

constexpr int kMaxRanks = 8;
constexpr int kThreads = 2;
constexpr int kGraphs = 3;
constexpr std::size_t kMemoryWords = 40 << 20;

// All ranks; all in reverse order; and the rest in groups, as along the axes of a mesh.
constexpr int kCommunicators = 8;
std::vector<int> members_of(int communicator, int rank, int ranks);

// The program creates the streams before these two.
constexpr int kPerThreadStream = 3;
constexpr int kNullStream = 4;

struct Action {
  enum Type {
    // By all members of the communicator that has `rank`, which is also the root.
    kAllReduce,
    kReduceScatter,
    kAllGather,
    kBroadcast,
    kReduce,
    kMessage,  // from `rank` to `peer`
    // By `rank` alone.
    kAdd,      // a kernel adds noise to `dest`
    kCopy,     // a kernel copies `source` to `dest`
    kDelay,    // a kernel takes `count` ticks
    kFillGpu,  // a kernel needs whole multiprocessors, as a matrix product does
    kSleep,    // the host does
    kGroupStart,
    kGroupEnd,
    kRenewStream,  // destroys the stream, which may be busy, and creates another
    // By every rank.
    kBeginCapture,  // of streams 0 and 1
    kEndCapture,
    kLaunch,
  };

  Type type = kAllReduce;
  int rank = 0;
  int peer = 0;
  int communicator = 0;
  std::array<int, kMaxRanks> streams = {};  // by rank
  std::size_t source = 0;                   // in words, from the start of a rank's memory
  std::size_t dest = 0;
  std::size_t count = 0;
  bool is_max = false;  // or a sum
  int graph = -1;       // that the action is captured into, begins, ends or launches
  int thread = 0;
};

struct Program {
  std::vector<Action> actions;
  std::size_t words = 0;  // of memory that it uses, which starts as zeros
  int destroyed = -1;     // a communicator to destroy at the end, while its calls may be in flight
};

// NCCL's manual lets a group span communicators, but NVIDIA's library hangs on some such groups
// where ranks share a GPU.
enum class Groups { kOfOneCommunicator, kOfSeveral };
Program generate(unsigned seed, int ranks, Groups groups, std::size_t longest_words);

// Fills each rank's memory with what it must hold at the end. The caller keeps them from one
// program to the next, since new pages would take most of the time.
using Memories = std::vector<std::vector<Word>>;
void model(const Program& program, Memories& memories);

// Word `index` of a rank's memory gets this times (index * kMaxRanks + rank + 1) from a kAdd.
constexpr Word kNoise = 2654435761U;

}  // namespace random_nccl
