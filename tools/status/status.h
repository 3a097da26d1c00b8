#pragma once

#include <sys/types.h>

#include <optional>

namespace sundog::tools {

struct StatusOptions {
  std::optional<pid_t> process;  // a PE, or any process above one, such as its launcher
  bool json = false;
};

int status(const StatusOptions& options);

}  // namespace sundog::tools
