#include "cuda/device.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "cuda/cuda.h"

namespace sundog::cuda {
namespace {

// Named by cuda.h from 12.3 on. An older driver refuses it, which we take for a no.
constexpr int kAttributeMpsEnabled = 133;

int attribute(CUdevice ordinal, int which) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, static_cast<CUdevice_attribute>(which), ordinal);
  return value;
}

using Uuid = std::array<char, 16>;

Uuid uuid_of(CUdevice ordinal) {
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid(&uuid, ordinal), "identify the GPU");
  return std::to_array(uuid.bytes);
}

// What a PE tells the others about its GPU.
struct GpuInfo {
  Uuid gpu;
  std::uint64_t process;
  int multiprocessors;
  int has_mps;
  int forces_multi_gpu;
  int allows_p2p;
};

// A GPU that this process cannot see is one that it cannot map.
bool can_map(CUdevice own, const Uuid& peer) {
  for (CUdevice ordinal = 0; ordinal < count_gpus(); ordinal++) {
    if (uuid_of(ordinal) != peer) continue;
    int can = 0;
    return ordinal == own ||
           (driver().cuDeviceCanAccessPeer(&can, own, ordinal) == CUDA_SUCCESS && can != 0);
  }
  return false;
}

// Collective. Unless every GPU of every node maps all the others there, PEs map only their own GPU.
std::optional<Domains> domains_without_p2p(const World& world, CUdevice own,
                                           const std::vector<GpuInfo>& infos) {
  const GpuInfo& mine = infos[world.pe()];
  const auto is_apart = [&](int pe) {
    return infos[pe].gpu != mine.gpu || mine.forces_multi_gpu != 0;
  };
  const auto is_mapped = [&](int pe) {
    return pe == world.pe() || !is_apart(pe) ||
           (mine.allows_p2p != 0 && can_map(own, infos[pe].gpu));
  };
  if (world.team().all(std::ranges::all_of(world.domains().neighbours(), is_mapped))) return {};
  std::vector<std::tuple<int, Uuid, int>> keys;
  for (int pe = 0; const GpuInfo& info : infos) {
    keys.emplace_back(world.domains().domain_of(pe), info.gpu,
                      info.forces_multi_gpu != 0 ? pe : -1);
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
  for (const GpuInfo& info : infos) used.insert(info.gpu);
  const int gpus = count_gpus();
  if (std::ssize(used) >= std::min(gpus, world.size())) return;
  say(fmt::format(
      "{0} {1}s use only {2} of the {3} GPUs that they can see, and the rest stay idle; to spread "
      "them, have each call cudaSetDevice with its number on the node before it starts",
      world.size(), world.peers().noun, used.size(), gpus));
}

}  // namespace

Device::Device(World& world, CUcontext context, bool may_trap) : world_(world), context_(context) {
  const ContextScope scope(context_);
  check(driver().cuCtxGetDevice(&ordinal_), "identify the GPU");
  context_of(ordinal_);  // or the runtime's exit handler could destroy it before finalize
  if (attribute(ordinal_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) < 7) {
    fail(Cause::kGpu, "GPU {} is too old; use one of compute capability 7.0 or later", ordinal_);
  }
  reaches_pageable_memory_ = attribute(ordinal_, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
  stream_ = std::make_unique<OwnStream>();
  physical_ = &PhysicalGpu::of(context_);
  status_page_ = std::make_unique<StatusPage>(*physical_);
  survey();
  has_given_up_ = physical_->allocate(sizeof(std::uint32_t));
  check(driver().cuMemsetD32Async(device_pointer(has_given_up_.get()), 0, 1, stream_->get()),
        "clear GPU memory");
  stream_->synchronize();
  device_status()->has_given_up = reinterpret_cast<std::uint32_t*>(has_given_up_.get());
  device_status()->trap = may_trap ? 1 : 0;
}

Device::~Device() {
  const ContextScope scope(context_);
  stream_.reset();
}

void Device::survey() {
  const Settings& settings = world_.settings();
  const std::vector<GpuInfo> infos =
      world_.team().allgather(GpuInfo{uuid_of(ordinal_), this_process(),
                                      attribute(ordinal_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                                      attribute(ordinal_, kAttributeMpsEnabled),
                                      settings.force_multi_gpu ? 1 : 0, settings.p2p ? 1 : 0});
  domains_ = domains_without_p2p(world_, ordinal_, infos);

  std::map<Uuid, std::vector<const GpuInfo*>> infos_by_gpu;
  for (const GpuInfo& info : infos) infos_by_gpu[info.gpu].push_back(&info);
  placement_.one_gpu = !domains().spans();
  placement_.channels = coll::scratch::kChannels;
  for (const GpuInfo& info : infos) {
    const std::vector<const GpuInfo*>& others = infos_by_gpu[info.gpu];
    const auto sharers = static_cast<int>(others.size());
    placement_.time_sliced |=
        info.has_mps == 0 && std::ranges::count(others, info.process, &GpuInfo::process) != sharers;
    // Waiting blocks spread out, one to a multiprocessor. A late PE's own kernels may need whole
    // ones, as matrix products do, so some must stay empty even while the others wait in two calls.
    // A pair is often one of several on its GPU, so it takes no more than a third.
    const unsigned waiting = info.multiprocessors * 5 / 11 / std::max(sharers - 1, 1);
    const unsigned most =
        sharers > 1 ? std::min<unsigned>(waiting, info.multiprocessors / 3) : waiting;
    placement_.channels = std::clamp(most, 1U, placement_.channels);
    placement_.sharers = std::max(placement_.sharers, sharers);
    placement_.one_gpu &= sharers == world_.size() && info.forces_multi_gpu == 0;
  }

  warn_of_idle_gpus(world_, infos);
  if (world_.pe() != 0) return;
  if (placement_.time_sliced && world_.settings().mps) {
    say("processes share a GPU without MPS, so each hand-off takes milliseconds; start the job "
        "with `sundog run`, or put `sundog exec` before its launcher");
  }
  if (world_.settings().verbose) {
    if (domains_) narrate("some GPUs lack peer-to-peer, so they talk through the host");
    narrate(fmt::format("up to {} on a GPU, {}; {} path; {} blocks each for a stream collective",
                        placement_.sharers,
                        placement_.time_sliced ? "taking turns" : "running at once",
                        placement_.one_gpu ? "one-GPU" : "several-GPU", placement_.channels));
  }
}

void Device::launch_by_address(CUfunction kernel, Grid grid, CUstream stream, void* argument,
                               Start start) {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = start == Start::kOverlapping ? 1 : 0;
  const CUlaunchConfig config{grid.x, grid.y, 1,      grid.threads, 1,
                              1,      0,      stream, &overlap,     attributes};
  check(driver().cuLaunchKernelEx(&config, kernel, &argument, nullptr), "launch a kernel");
}

bool Device::is_alive() const {
  const ContextScope scope(context_);
  return physical_->is_alive();
}

void Device::complete(CUstream stream) const {
  const CUresult result = driver().cuStreamSynchronize(stream);
  world_.monitor().check();
  check(result, "complete work on the GPU");
}

}  // namespace sundog::cuda
