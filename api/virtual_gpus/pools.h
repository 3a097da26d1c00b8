// Where the memory of each pool lies, which need not be on the device of the stream that takes it.
#pragma once

#include <optional>

namespace sundog::virtual_gpus {

struct Pool {
  // None for the host's pools, and for a real GPU's default or current pool, which serves all the
  // devices on it. Their memory belongs to the stream's device.
  std::optional<int> ordinal;
  bool is_charged = true;  // not if its memory is managed, or the host's
};

Pool pool_of(void* handle);

}  // namespace sundog::virtual_gpus
