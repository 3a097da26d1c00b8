#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "common/shell.h"

namespace sundog::tools {

// What came of a question that might hang or crash whoever asks it.
struct ProbeResult {
  int status = 0;  // as a shell gives it
  bool timed_out = false;
  std::string out;  // the first 16 MiB of each
  std::string err;

  bool succeeded() const { return status == 0 && !timed_out; }
};

// Asks in a child with no input, whose `out` is the text that `question` returns. If that throws,
// the message is in `err`. The child's process group is killed when it ends, or after `limit`.
// This process must have only one thread.
ProbeResult probe(const std::function<std::string()>& question, std::chrono::milliseconds limit);

// The same for a program.
ProbeResult probe(const Words& command, std::chrono::milliseconds limit);

}  // namespace sundog::tools
