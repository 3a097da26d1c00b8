#include "cuda/placement.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {
namespace {

// What a PE tells the others.
struct GpuInfo {
  PhysicalGpu::Identity gpu;
  std::uint64_t context;  // as PhysicalGpu::id() names it
  bool is_shared;
  bool forces_multi_gpu;
  bool allows_p2p;
};

// Whether two PEs are to be treated as on different GPUs.
bool are_apart(const GpuInfo& one, const GpuInfo& other) {
  return &one != &other && (one.gpu.uuid != other.gpu.uuid || one.forces_multi_gpu);
}

// Collective. A launcher may show each PE only its own GPU. CUDA then answers no question about
// the others, but maps their memory if it can: so this tries that. Returns whether it could for all
// of `hidden`, which are PEs of this node.
bool maps_hidden_gpus(const World& world, const std::set<int>& hidden) {
  Team& node = world.team().node();
  if (node.all(hidden.empty())) return true;
  AddressRange own(chosen_context(), Segment::kGranule);
  const Descriptor memory = own.create(0, Segment::kGranule);
  if (!node.all(static_cast<bool>(memory)))
    fail_driver(CUDA_ERROR_OUT_OF_MEMORY, "allocate GPU memory");
  bool maps_all = true;
  node.exchange_descriptors([&](int /*to*/) -> const Descriptor& { return memory; },
                            [&](int from, const Descriptor& theirs) {
                              if (!maps_all || !hidden.contains(node.pe_of(from))) return;
                              maps_all =
                                  AddressRange(chosen_context(), Segment::kGranule)
                                      .try_import(0, Segment::kGranule, theirs) == CUDA_SUCCESS;
                            });
  return maps_all;
}

// Collective. Unless every GPU of every node maps all the others there, PEs map only their own GPU.
std::optional<Domains> domains_without_p2p(const World& world, const PhysicalGpu& own,
                                           const std::vector<GpuInfo>& infos) {
  const GpuInfo& mine = infos[world.pe()];
  bool maps_visible = true;
  std::set<int> hidden;
  for (const int pe : world.domains().neighbours()) {
    if (!are_apart(mine, infos[pe])) continue;
    const std::optional<bool> can = mine.allows_p2p ? own.can_map(infos[pe].gpu.uuid) : false;
    if (!can) hidden.insert(pe);
    maps_visible &= can.value_or(true);
  }
  if (world.team().all(maps_visible)) {
    if (world.team().all(maps_hidden_gpus(world, hidden))) return {};
    if (world.pe() == 0) {
      warn_once(
          "GPUs that are hidden from each other's processes cannot map each other here, so they "
          "talk through the host; if they have peer-to-peer, let each process see all the node's "
          "GPUs, and if not, SUNDOG_P2P=off ends this warning");
    }
  }
  std::vector<std::tuple<int, Uuid, int>> keys;
  for (int pe = 0; const GpuInfo& info : infos) {
    keys.emplace_back(world.domains().domain_of(pe), info.gpu.uuid,
                      info.forces_multi_gpu ? pe : -1);
    pe++;
  }
  return Domains(keys, world.pe());
}

// Only a process's first world is judged: later ones are often parts of it, with fewer GPUs.
void warn_of_idle_gpus(const World& world, const std::vector<GpuInfo>& infos) {
  static std::atomic<bool> has_judged;
  const bool has_real_gpus = !is_cpu_target() || world.settings().cpu_devices;
  if (has_judged.exchange(true) || world.pe() != 0 || !has_real_gpus) return;
  std::set<Uuid> used;
  for (const GpuInfo& info : infos) used.insert(info.gpu.uuid);
  const int gpus = PhysicalGpu::count_visible();
  if (std::ssize(used) >= std::min(gpus, world.size())) return;
  say(fmt::format(
      "{0} {1}s use only {2} of the {3} GPUs that they can see, and the rest stay idle; to spread "
      "them, have each call cudaSetDevice with its number on the node before it starts",
      world.size(), world.peers().noun, used.size(), gpus));
}

Placement count_sharers(const std::vector<GpuInfo>& infos, bool is_one_domain) {
  std::map<Uuid, std::vector<const GpuInfo*>> infos_by_gpu;
  for (const GpuInfo& info : infos) infos_by_gpu[info.gpu.uuid].push_back(&info);
  Placement placement{.one_gpu = is_one_domain, .is_partitioned = true};
  // The CPU target claims many for programs' sake, but each waiting block is a thread of the host.
  placement.multiprocessors = is_cpu_target() ? 4 : ~0U;
  for (const GpuInfo& info : infos) {
    const std::vector<const GpuInfo*>& others = infos_by_gpu[info.gpu.uuid];
    const auto sharers = static_cast<int>(others.size());
    placement.time_sliced |=
        !info.gpu.has_mps && std::ranges::count(others, info.context, &GpuInfo::context) != sharers;
    placement.is_partitioned &= info.gpu.is_partitioned;
    placement.is_shared |= (sharers > 1 || info.is_shared) && !info.forces_multi_gpu;
    placement.multiprocessors =
        std::min<unsigned>(placement.multiprocessors, info.gpu.multiprocessors);
    placement.sharers = std::max(placement.sharers, sharers);
    placement.one_gpu &= sharers == std::ssize(infos) && !info.forces_multi_gpu;
  }
  placement.is_partitioned &= !placement.time_sliced;
  // A waiting block fills a multiprocessor, and the program's kernels need the others: they leave
  // room for two calls at once. Only SUNDOG_FORCE_MULTI_GPU puts several PEs' blocks on one GPU.
  const unsigned waiting = placement.multiprocessors * 5 / 11 / placement.sharers;
  placement.channels =
      placement.is_shared ? 1 : std::clamp<unsigned>(waiting, 1, coll::scratch::kChannels);
  return placement;
}

void announce(const World& world, const Placement& placement) {
  if (placement.time_sliced && world.settings().mps) {
    say("processes share a GPU without MPS, so each hand-off takes milliseconds; start the job "
        "with `sundog run`, or put `sundog exec` before its launcher");
  }
  if (world.settings().verbose) {
    if (placement.domains) narrate("some GPUs lack peer-to-peer, so they talk through the host");
    narrate(fmt::format("up to {} on a GPU, {}; {} path", placement.sharers,
                        placement.time_sliced ? "taking turns" : "running at once",
                        placement.one_gpu ? "one-GPU" : "several-GPU"));
  }
}

}  // namespace

Placement find_placement(const World& world, PhysicalGpu& gpu) {
  const Settings& settings = world.settings();
  const std::vector<GpuInfo> infos = world.team().allgather(
      GpuInfo{gpu.identity(), gpu.id(), gpu.is_shared(), settings.force_multi_gpu, settings.p2p});
  std::optional<Domains> domains = domains_without_p2p(world, gpu, infos);
  const Domains& mapped = domains ? *domains : world.domains();
  Placement placement = count_sharers(infos, !mapped.spans());
  std::set<Uuid> others;
  for (const int pe : mapped.neighbours()) {
    if (are_apart(infos[world.pe()], infos[pe])) others.insert(infos[pe].gpu.uuid);
  }
  const auto has_atomics = [&](const Uuid& other) { return gpu.has_atomics_with(other); };
  placement.maps_other_gpus = !others.empty();
  placement.has_atomics = world.team().all(std::ranges::all_of(others, has_atomics));
  placement.has_host_atomics = world.team().all(others.empty() || gpu.identity().has_host_atomics);
  placement.domains = std::move(domains);
  placement.shares_context = std::ranges::count(infos, gpu.id(), &GpuInfo::context) > 1;
  const auto is_here = [&](const GpuInfo& info) { return info.gpu.uuid == gpu.identity().uuid; };
  gpu.note_sharers(static_cast<int>(std::ranges::count_if(infos, is_here)));
  warn_of_idle_gpus(world, infos);
  if (world.pe() == 0) announce(world, placement);
  return placement;
}

}  // namespace sundog::cuda
