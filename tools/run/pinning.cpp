#include "run/pinning.h"

#include <fmt/core.h>
#include <glob.h>
#include <hwloc.h>
#include <sched.h>

#include <cstdlib>

#include "base/blocks.h"
#include "base/settings.h"
#include "process/probe.h"
#include "topo/placement.h"
#include "topo/survey.h"

namespace sundog::tools {
namespace {

using topo::Ids;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

constexpr std::chrono::seconds kAffinityPatience(10);

// Known without hwloc, whose discovery takes milliseconds.
bool surely_too_few_cpus(int pes) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) < pes;
}

// Known without NVML, which takes far longer.
bool surely_one_gpu() {
  glob_t nodes{};
  glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &nodes);
  const bool is_one = nodes.gl_pathc == 1;
  globfree(&nodes);
  return is_one;
}

bool restrict_to_allowed(hwloc_topology_t topology) {
  const Bitmap allowed(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  return hwloc_get_cpubind(topology, allowed.get(), HWLOC_CPUBIND_THREAD) == 0 &&
         hwloc_topology_restrict(topology, allowed.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
}

std::vector<Ids> cpus_of_each(hwloc_topology_t topology, hwloc_obj_type_t type) {
  const int depth = hwloc_get_type_or_below_depth(topology, type);
  std::vector<Ids> all(hwloc_get_nbobjs_by_depth(topology, depth));
  for (unsigned index = 0; index < all.size(); index++) {
    hwloc_const_cpuset_t cpus = hwloc_get_obj_by_depth(topology, depth, index)->cpuset;
    for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu)) {
      all[index].set(cpu);
    }
  }
  return all;
}

// A list of CPUs for each ordinal. A machine with one GPU gives none: a job there may well not use
// it, and would lose the other nodes' cores and memory.
std::string ask_for_cpus_near_gpus() {
  const std::optional<topo::Nvml> nvml = topo::Nvml::open();
  const std::vector<topo::Device> gpus =
      nvml ? topo::list_gpus(*nvml) : std::vector<topo::Device>();
  if (gpus.size() < 2) return "";
  const char* selection = std::getenv("CUDA_VISIBLE_DEVICES");
  std::string lists;
  for (const topo::Device& gpu : topo::visible_gpus(
           gpus, selection != nullptr ? std::optional<std::string_view>(selection) : std::nullopt,
           environment("CUDA_DEVICE_ORDER") == "PCI_BUS_ID")) {
    lists.append(lists.empty() ? "" : " ")
        .append(gpu.cpus.any() ? topo::format_list(gpu.cpus) : "?");
  }
  return lists;
}

// For each PE, the CPUs near its GPU. Empty if that is unknown, or makes no difference.
std::vector<Ids> wishes_of(const Blocks& blocks, hwloc_topology_t topology) {
  if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) < 2 || surely_one_gpu()) return {};
  const ProbeResult answer = probe(ask_for_cpus_near_gpus, kAffinityPatience);
  if (!answer.succeeded() || answer.out.empty()) return {};
  const Words lists = split(answer.out, ' ');
  std::vector<Ids> wishes(blocks.pes);
  for (int pe = 0; pe < blocks.pes; pe++) {
    const int pe_on_node = pe - blocks.first_of(blocks.node_of(pe));
    wishes[pe] = topo::parse_list(lists[pe_on_node % lists.size()]).value_or(Ids());
  }
  return wishes;
}

}  // namespace

Pinning::Pinning(int pes, int pretend_nodes) : topology_(nullptr, hwloc_topology_destroy) {
  if (pes == 1 || surely_too_few_cpus(pes)) return;
  topology_ = topo::discover(/*with_devices=*/false);
  if (!topology_ || !restrict_to_allowed(topology_.get())) return;
  const std::vector<Ids> wishes = wishes_of({pes, pretend_nodes}, topology_.get());
  // A far core is better than half of a near one. A hardware thread each still keeps two spinning
  // PEs from taking turns on one.
  for (const hwloc_obj_type_t unit : {HWLOC_OBJ_CORE, HWLOC_OBJ_PU}) {
    const std::vector<Ids> cores = cpus_of_each(topology_.get(), unit);
    shares_ = topo::share_cores(cores, wishes);
    is_near_gpus_ = !shares_.empty();
    if (shares_.empty()) shares_ = topo::share_cores(cores, std::vector(pes, ~Ids()));
    if (!shares_.empty()) return;
  }
}

void Pinning::apply(int pe) const {
  if (shares_.empty()) return;
  const Bitmap cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_bitmap_list_sscanf(cpus.get(), topo::format_list(shares_[pe]).c_str());
  hwloc_set_cpubind(topology_.get(), cpus.get(), HWLOC_CPUBIND_THREAD);
}

std::string Pinning::describe() const {
  if (shares_.empty()) return "PEs are not pinned";
  std::string text = is_near_gpus_ ? "CPUs of each PE, near its GPU:" : "CPUs of each PE:";
  for (const Ids& share : shares_) text += fmt::format(" [{}]", topo::format_list(share));
  return text;
}

}  // namespace sundog::tools
