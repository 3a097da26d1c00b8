#pragma once

#include <string>
#include <vector>

#include "topo/discovery.h"
#include "topo/ids.h"

namespace sundog::tools {

// Divides the cores that this process may use among PEs, neighbours to neighbours, and each near
// the GPU that it will use. With fewer hardware threads than PEs it pins nobody, since the
// scheduler then does better.
class Pinning {
 public:
  // This process must have only one thread.
  explicit Pinning(int pes, int pretend_nodes = 1);

  // Confines this process to the share of `pe`. Pinning is only for speed, so it never fails.
  void apply(int pe) const;

  std::string describe() const;

 private:
  topo::Hwloc topology_;
  std::vector<topo::Ids> shares_;
  bool is_near_gpus_ = false;
};

}  // namespace sundog::tools
