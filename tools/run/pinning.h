#pragma once

#include <memory>
#include <string>
#include <vector>

struct hwloc_topology;
struct hwloc_bitmap_s;

namespace sundog::tools {

// Divides the cores that this process may use among PEs, neighbours to neighbours. With fewer
// hardware threads than PEs it pins nobody, since the scheduler then does better.
class Pinning {
 public:
  explicit Pinning(int pes);

  // Confines this process to the share of `pe`. Pinning is only for speed, so it never fails.
  void apply(int pe) const;

  std::string describe() const;

 private:
  using Cpus = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_s*)>;

  bool discover();

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  std::vector<Cpus> shares_;
};

}  // namespace sundog::tools
