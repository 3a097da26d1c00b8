#include "topo/discovery.h"

#include <hwloc.h>

#include <cstdlib>

namespace sundog::topo {
namespace {

// hwloc's plug-ins take long to load, and may start a GPU driver. Linux lists the devices anyway.
hwloc_topology_t topology_without_plugins() {
  constexpr const char* kPlugins = "HWLOC_PLUGINS_PATH";
  const bool user_chose = std::getenv(kPlugins) != nullptr;
  if (!user_chose) setenv(kPlugins, "", 1);
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) topology = nullptr;
  if (!user_chose) unsetenv(kPlugins);
  return topology;
}

}  // namespace

Hwloc discover(bool with_devices) {
  Hwloc topology(topology_without_plugins(), hwloc_topology_destroy);
  if (!topology) return topology;
  // The x86 component visits every CPU in turn, to learn what Linux has told us already.
  hwloc_topology_set_components(topology.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_cache_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_NONE);
  if (with_devices)
    hwloc_topology_set_io_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (hwloc_topology_load(topology.get()) != 0) topology.reset();
  return topology;
}

}  // namespace sundog::topo
