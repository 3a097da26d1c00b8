// Where the variables of the running executable lie.
#pragma once

#include <cstddef>
#include <vector>

namespace sundog::host {

struct Section {
  char* start;
  std::size_t bytes;
  std::size_t loaded_bytes;  // how many came from the file; the rest began as zeros
  bool is_writable;
};

// In the same order, and of the same sizes, in every process that runs this executable.
std::vector<Section> executable_sections();

}  // namespace sundog::host
