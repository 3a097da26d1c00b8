// Calls whose every byte is known beforehand, around their buffers too.
#pragma once

#include "harness.h"

namespace checks {

enum Kind {
  kAllReduce,
  kReduceScatter,
  kReduce,
  kAllGather,
  kAlltoAll,
  kBroadcast,
  kGather,
  kScatter,
  kKinds
};

// Pre-multiplied sums, by where their factor lies.
constexpr auto kHostFactor = ncclNumOps;
constexpr auto kDeviceFactor = static_cast<ncclRedOp_t>(ncclNumOps + 1);

struct Collective {
  Kind kind = kAllReduce;
  std::size_t count = 1;
  ncclDataType_t type = ncclInt32;
  ncclRedOp_t op = ncclSum;
  bool in_place = false;
  unsigned seed = 0;  // picks the data, the root and each rank's alignments
};

std::size_t width_of(ncclDataType_t type);

// Some calls of one rank, each with buffers of its own.
class Script {
 public:
  explicit Script(const Rank& self) : self_(self) {}

  // These take a communicator and a stream from `on`.
  void add(const Rank& on, const Collective& call);
  // A send and its receive have the same seed.
  void send(const Rank& on, int peer, std::size_t bytes, unsigned seed);
  void receive(const Rank& on, int peer, std::size_t bytes, unsigned seed);

  void fill_buffers() const;
  void issue() const;
  void verify() const;

  void run() const;
  void run_as_group() const;

 private:
  struct Step {
    std::string name;
    cudaStream_t stream;
    char* address;
    std::string before;
    std::string after;
    std::function<ncclResult_t()> issue = {};
  };

  Step& new_step(const Rank& on, std::string name, std::size_t bytes);

  Rank self_;
  std::size_t used_ = 0;
  std::vector<Step> steps_;
};

void check(const Rank& self, const Collective& call);

// A small and a large collective, and messages round a ring.
void exercise(const Rank& self);

}  // namespace checks
