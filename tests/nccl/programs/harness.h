// The ranks of a check, and how they say that something is wrong.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "device.h"

#define REQUIRE(condition) ((condition) ? void() : checks::fail(__FILE__, __LINE__, #condition))
#define OK(call) GIVES(ncclSuccess, call)
// After the call come texts that ncclGetLastError must hold.
#define GIVES(code, call, ...) checks::gives(__FILE__, __LINE__, code, call, {__VA_ARGS__})

namespace checks {

[[noreturn]] void fail(const char* file, int line, const std::string& what);
void gives(const char* file, int line, ncclResult_t wanted, ncclResult_t result,
           std::initializer_list<const char*> texts);

void nap(int milliseconds);

// Whether the condition comes to hold within some seconds.
bool eventually(const std::function<bool()>& condition);

// One rank's end of a communicator, with a stream and memory to use on it.
struct Rank {
  int rank = 0;
  int size = 1;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  char* memory = nullptr;
  int device = -1;

  static constexpr std::size_t kMemoryBytes = 64 << 20;

  // The same stream and memory, on another communicator.
  Rank in(ncclComm_t other) const;

  // Whether the bytes at `offset` in its memory all have this value, once its stream has finished.
  bool holds(std::size_t offset, std::size_t bytes, int value) const;

  // What became of a call that returned `result`, once its stream has finished.
  ncclResult_t outcome(ncclResult_t result) const;
};

// These go round NCCL. Every rank of the run calls them.
void barrier();
ncclUniqueId shared_id(const Rank& self, int maker = 0);
ncclComm_t new_communicator(const Rank& self);

// Tells the harness that this rank's death by SIGKILL is part of the check.
void expect_to_be_killed();

struct Case {
  const char* name;
  void (*run)(const Rank& self);
};

std::vector<Case> traffic_cases();
std::vector<Case> rounding_cases();
std::vector<Case> lifecycle_cases();
std::vector<Case> fault_cases();
std::vector<Case> order_cases();
std::vector<Case> ending_cases();
std::vector<Case> one_sided_cases();
std::vector<Case> management_cases();
// Only the build for a GPU has these.
[[gnu::weak]] std::vector<Case> sharing_cases();

}  // namespace checks
