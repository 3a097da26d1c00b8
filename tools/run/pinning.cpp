#include "run/pinning.h"

#include <fmt/core.h>
#include <hwloc.h>
#include <sched.h>

#include <array>
#include <cstdlib>

namespace sundog::tools {
namespace {

// Known without hwloc, whose discovery takes milliseconds.
bool surely_too_few_cpus(int pes) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < pes;
}

// hwloc's plug-ins find only devices, take long to load, and may start a GPU driver.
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

Pinning::Pinning(int pes) : topology_(nullptr, hwloc_topology_destroy) {
  if (pes == 1 || surely_too_few_cpus(pes) || !discover()) return;
  const auto count_at = [&](int depth) {
    return static_cast<int>(hwloc_get_nbobjs_by_depth(topology_.get(), depth));
  };
  int depth = hwloc_get_type_or_below_depth(topology_.get(), HWLOC_OBJ_CORE);
  // A hardware thread each still keeps two spinning PEs from taking turns on one.
  if (count_at(depth) < pes) depth = hwloc_get_type_depth(topology_.get(), HWLOC_OBJ_PU);
  const int cores = count_at(depth);
  if (cores < pes) return;
  for (int pe = 0; pe < pes; pe++) {
    const Cpus& share = shares_.emplace_back(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    for (int core = pe * cores / pes; core < (pe + 1) * cores / pes; core++) {
      hwloc_bitmap_or(share.get(), share.get(),
                      hwloc_get_obj_by_depth(topology_.get(), depth, core)->cpuset);
    }
  }
}

bool Pinning::discover() {
  topology_.reset(topology_without_plugins());
  hwloc_topology_t topology = topology_.get();
  if (topology == nullptr) return false;
  // The x86 component visits every CPU in turn, to learn what Linux has told us already.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  const Cpus allowed(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  return hwloc_topology_load(topology) == 0 &&
         hwloc_get_cpubind(topology, allowed.get(), HWLOC_CPUBIND_THREAD) == 0 &&
         hwloc_topology_restrict(topology, allowed.get(), 0) == 0;
}

void Pinning::apply(int pe) const {
  if (!shares_.empty()) hwloc_set_cpubind(topology_.get(), shares_[pe].get(), HWLOC_CPUBIND_THREAD);
}

std::string Pinning::describe() const {
  if (shares_.empty()) return "PEs are not pinned";
  std::string text = "CPUs of each PE:";
  for (const Cpus& share : shares_) {
    std::array<char, 256> list{};
    hwloc_bitmap_list_snprintf(list.data(), list.size(), share.get());
    text += fmt::format(" [{}]", list.data());
  }
  return text;
}

}  // namespace sundog::tools
