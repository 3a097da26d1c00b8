// An exchange is one transfer or collective, with known data, whose whole effect is checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness.h"
#include "step.h"

namespace checks {

struct Exchange {
  // Any call of perform.inc. A barrier or a sync is judged by a put that it must cover, and so is
  // kFence, which stands for a put, a fence and a bare signal.
  Verb verb;
  nvshmem_team_t team;
  std::size_t count;  // elements for each rank
  std::uint64_t seed;
  int reduction = 0;
  bool ints = false;
  bool in_place = false;  // where the call allows it
  int rank = 0;           // the root, or how far round the team a transfer goes
  int late_rank = -1;
  int dest_skew = 0;  // elements past an aligned address
  int source_skew = 0;
  int signal_op = NVSHMEM_SIGNAL_SET;
};

// The size of one element.
std::size_t width_of(const Exchange& exchange);

// How many bytes the larger buffer of an exchange takes for each unit of its count.
std::size_t bytes_per_count(const Exchange& exchange);

// Performs exchanges back to back, all in one symmetric buffer. That buffer is loaded just before
// each call and saved just after, with no barrier, so a call that returns while a peer still needs
// it is caught. What was saved must equal a model in every byte: results, sources and the gaps.
class Bench {
 public:
  // All PEs construct it together. `max_bytes` bounds each source and each destination.
  explicit Bench(std::size_t max_bytes);

  // Only the members of each exchange's team call this.
  void check(const Form& form, const std::vector<Exchange>& exchanges) const;

 private:
  std::size_t capacity_;
  Symmetric<std::uint8_t> work_;
  Symmetric<std::uint8_t> saved_;
};

}  // namespace checks
