#pragma once

#include <memory>
#include <vector>

#include "bench/pe/session.h"
#include "bench/plan.h"

namespace sundog::bench {

// Gives the session's source buffer this PE's data.
void fill_source(const Session& session);

// The call of one series, on floats, from the session's source to its destination. PE 0 is the root
// of a collective, and makes the copies alone.
class Operation {
 public:
  Operation(const Session& session, const Series& series);

  // `count` is the number of floats in each of parts_of() parts.
  void start(std::size_t count);

  // Collective. Makes the call on a spoilt destination, and counts this PE's wrong floats.
  std::size_t count_wrong(std::size_t count);

 private:
  // A part of the destination: the sum of some PEs' data, from this index of their sources on.
  struct Origin {
    int first_pe;
    int pe_count;
    std::size_t index;
  };

  void start_in_nvshmem(std::size_t count);
  ncclResult_t start_in_nccl(std::size_t count) const;
  std::vector<Origin> origins(std::size_t count) const;

  const Session& session_;
  Series series_;
  int left_;
  int right_;
  std::shared_ptr<float> host_end_;  // of a copy
  float* source_;
  float* dest_;
  std::uint64_t halos_ = 0;
};

}  // namespace sundog::bench
