#pragma once

#include <memory>

struct hwloc_topology;

namespace sundog::topo {

using Hwloc = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)>;

// This machine's cores and NUMA nodes, and its PCI tree if `with_devices`. Null if hwloc fails.
Hwloc discover(bool with_devices);

}  // namespace sundog::topo
