#pragma once

#include <optional>
#include <string>

namespace sundog::tools {

struct TopoOptions {
  std::optional<std::string> file;  // or else this machine
  std::optional<int> matrix;
  std::optional<std::string> svg;
  bool json = false;
};

// `sundog topo`. Returns the exit status.
int show_topology(const TopoOptions& options);

}  // namespace sundog::tools
