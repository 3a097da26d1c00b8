#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/descriptor.h"
#include "bootstrap/socket.h"

namespace sundog::bootstrap {

// Finds out who is missing from a launcher's barrier, which no launcher will say. While a PE waits
// it holds a socket named for the barrier and its rank. The names serve only messages.
class MissingRankProbe {
 public:
  // `barrier` must be the same on all PEs, and unlike that of any other barrier on this host.
  MissingRankProbe(std::string_view barrier, int rank, int size, bool spans_nodes);

  // Calls `released`, which may sleep until the time that it is given, until it returns true.
  // Throws at the timeout, naming the PEs that were never seen. The lowest rank that waits on
  // a host reports a stall before that.
  void await(std::chrono::milliseconds timeout,
             const std::function<bool(Deadline)>& released) const;

 private:
  std::string name_of(int rank) const;

  std::size_t barrier_;
  int rank_;
  int size_;
  bool spans_nodes_;  // if so, the PEs of other hosts cannot be seen
  Descriptor answer_;
};

}  // namespace sundog::bootstrap
