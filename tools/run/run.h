#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "common/shell.h"
#include "gpu/virtual_gpus.h"

namespace sundog::tools {

struct RunOptions {
  int pes = 1;
  std::optional<std::chrono::milliseconds> timeout;
  Words command;
  int nodes = 1;  // pretend ones
  Words hosts = {};
  GpuOptions gpus = {};
};

// Reads the value `text` of the option `name` as a number of PEs. Throws if it is none.
int parse_pes(std::string_view name, std::string_view text);

// Likewise for --nodes.
int parse_nodes(std::string_view text);

// `sundog run`. Returns the job's exit status.
int run(const RunOptions& options);

}  // namespace sundog::tools
