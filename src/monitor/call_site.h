// Where a program made a call. It is quick to take, and is put into words only for a report.
#pragma once

#include <cstdint>
#include <string>

namespace sundog {

struct CallSite {
  const void* return_address = nullptr;
  std::uint32_t python_line = 0;  // from request_python_line()

  // Of a call that only queues work. If it is a communicator's, that may get PyTorch's name for it.
  static CallSite of_queueing(const void* return_address, std::uint64_t world = 0);

  // The calling thread's innermost frame outside Sundog. This takes microseconds.
  static CallSite from_stack();

  // "solver.cu:14"; at first, or without debug information, "a.out+0x11f3"; or else nothing.
  std::string text() const;
};

}  // namespace sundog
