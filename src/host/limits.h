// The limits that the system sets on this process's shared memory.
#pragma once

#include <cstddef>

namespace sundog::host {

// The least of the machine's memory and the limits of all control groups that hold this process.
std::size_t memory_limit();

// `ulimit -f`, which also counts for a file in memory. To exceed it raises SIGXFSZ.
std::size_t file_size_limit();

}  // namespace sundog::host
