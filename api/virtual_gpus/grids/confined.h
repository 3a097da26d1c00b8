// A kernel, as it can run in a context that has only its device's share of the multiprocessors.
#pragma once

#include <string>
#include <vector>

#include "api/virtual_gpus/abi.h"

namespace sundog::virtual_gpus {

struct Confined {
  struct Constant {
    Address copy;
    Address original;
    std::size_t bytes;
  };

  Context context;
  Kernel kernel;
  // The `__constant__` variables that have to be brought up to date before each launch.
  std::vector<Constant> constants = {};
  // Whether it may print into a buffer that none of the program's calls would flush.
  bool prints = false;
};

// Thrown where a kernel would not do the same there.
struct NotConfined {
  std::string reason;
};

}  // namespace sundog::virtual_gpus
