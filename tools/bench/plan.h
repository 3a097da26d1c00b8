// What `sundog bench` is to measure. The command checks it, and each PE then reads it again.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "common/shell.h"
#include "sundog/coll/algorithm.h"

namespace sundog::bench {

enum class Test {
  kPut,
  kGet,
  kHalo,
  kSendrecv,
  kBarrier,
  kBroadcast,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kAllgather,
  kAlltoall,
  kGather,
  kScatter,
  kHostToGpu,
  kGpuToHost,
  kGpuToGpu,
};

// The face that is called; for a copy, the memory at its other end.
enum class Via { kNvshmem, kNccl, kPinned, kPageable, kDevice };

using coll::Algorithm;

const char* name_of(Test test);
const char* name_of(Via via);
inline const char* name_of(Algorithm algorithm) { return info_of(algorithm).name; }

inline bool is_copy(Test test) { return test >= Test::kHostToGpu; }

// Into how many equal parts a call divides its size, as nccl-tests counts it.
int parts_of(Test test, int pes);
// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double bus_factor(Test test, int pes);

struct Series {
  Test test;
  Via via;
  Algorithm algorithm;
};

// The options as the user gave them. An empty one has its default.
struct Request {
  std::string begin;
  std::string end;
  std::string factor;
  std::string iterations;
  std::string tests;
  std::string algorithms;
  std::string svg;
  bool json = false;

  tools::Words to_words() const;
  static Request from_words(const tools::Words& words);
};

struct Plan {
  // Throws for a malformed or empty request.
  Plan(const Request& request, bool on_gpu);

  std::vector<std::size_t> sizes;
  std::optional<int> iterations;  // or else as many as fill a short while
  std::vector<Series> series;     // by algorithm, and only where that algorithm really runs
};

// The names that --tests and --algorithms take.
std::string test_names();
std::string algorithm_names();

}  // namespace sundog::bench
