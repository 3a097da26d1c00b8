// The line of Python from which a call came, and PyTorch's description of its group.
//
// A library cannot look at Python's frames without the interpreter's lock, and to take that could
// deadlock with the locks of its caller. So Python is asked to look, which it does as the call
// returns. That serves calls that only queue work, and only on the main thread.
#pragma once

#include <cstdint>
#include <string>

namespace sundog {

// Returns a ticket, or 0 if there will be no answer. A world that has no name may get one.
std::uint32_t request_python_line(std::uint64_t world);

// "train.py:48", or nothing if it has not come or is thousands of calls old.
std::string find_python_line(std::uint32_t ticket);

}  // namespace sundog
