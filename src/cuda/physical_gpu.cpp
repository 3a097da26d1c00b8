#include "cuda/physical_gpu.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>
#include <list>
#include <set>

#include "base/error.h"
#include "base/settings.h"
#include "base/threads.h"
#include "base/virtual_gpus.h"
#include "core/team.h"
#include "monitor/waits.h"
#include "topo/survey.h"

namespace sundog::cuda {
namespace {

// So that blocks of nearly one size can serve each other. No page is larger.
constexpr std::size_t kBlockStep = 64 << 10;

// Attributes that some cuda.h does not name.
constexpr int kRdmaFlushOptions = 117;
constexpr int kRdmaOrdering = 118;
constexpr int kMpsEnabled = 133;
constexpr int kFlushByHost = 1;

// Under `--gpus` a device has a UUID and a share of the multiprocessors of its own.
RealGpu real_gpu_of(CUdevice ordinal) {
  static const auto behind_device = reinterpret_cast<RealGpu::Function*>(
      is_cpu_target() ? nullptr : dlsym(RTLD_DEFAULT, RealGpu::kFunctionName));
  RealGpu gpu{{}, attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  check(behind_device != nullptr ? static_cast<CUresult>(behind_device(ordinal, &gpu))
                                 : driver().get_uuid(reinterpret_cast<CUuuid*>(&gpu.uuid), ordinal),
        "identify the GPU");
  return gpu;
}

std::optional<CUdevice> ordinal_of(const Uuid& gpu) {
  for (CUdevice ordinal = 0; ordinal < count_gpus(); ordinal++) {
    if (real_gpu_of(ordinal).uuid == gpu) return ordinal;
  }
  return std::nullopt;
}

char* pin_new_block(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail_errno("allocate host memory");
  const CUresult result = driver().cuMemHostRegister(start, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
  if (result != CUDA_SUCCESS) munmap(start, bytes);
  check(result, "map host memory for the GPU");
  return static_cast<char*>(start);
}

char* allocate_new_block(std::size_t bytes) {
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, bytes), "allocate GPU memory");
  return host_pointer(address);
}

}  // namespace

// Driver 580 hangs when a thread exits while its cudaStreamPerThread is busy, if the process has a
// memory pool and has never run a host function. NCCL runs some, so its users do not see that.
PhysicalGpu::PhysicalGpu(CUcontext context) : closer_(context, calls_) {
  const OwnStream stream;
  check(driver().cuLaunchHostFunc(
            stream.get(), [](void* /*nothing*/) { mark_as_cuda_thread(); }, nullptr),
        "run a host function");
  stream.synchronize();
}

CUdevice PhysicalGpu::current_ordinal() {
  CUdevice ordinal = 0;
  check(driver().cuCtxGetDevice(&ordinal), "identify the GPU");
  context_of(ordinal);  // or the runtime's exit handler could destroy it before finalize
  return ordinal;
}

PhysicalGpu::Identity PhysicalGpu::identify() const {
  if (attribute_of(ordinal_, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) < 7) {
    fail(Cause::kGpu, "GPU {} is too old; use one of compute capability 7.0 or later", ordinal_);
  }
  const RealGpu real = real_gpu_of(ordinal_);
  const auto percent = environment(kPartitionVariable);
  return {real.uuid,
          real.multiprocessors,
          attribute_of(ordinal_, kMpsEnabled) != 0,
          percent && is_partition(*percent),
          attribute_of(ordinal_, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0,
          attribute_of(ordinal_, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED) != 0,
          static_cast<RdmaScope>(attribute_of(ordinal_, kRdmaOrdering)),
          (attribute_of(ordinal_, kRdmaFlushOptions) & kFlushByHost) != 0};
}

std::uint64_t PhysicalGpu::id() const {
  return hash_combine(this_process(), arch::address_of(this));
}

std::uint64_t PhysicalGpu::address_space() const {
  return hash_combine(this_process(), std::hash<std::string_view>()(
                                          {identity_.uuid.data(), identity_.uuid.size()}));
}

int PhysicalGpu::count_visible() {
  std::set<Uuid> gpus;
  for (CUdevice ordinal = 0; ordinal < count_gpus(); ordinal++)
    gpus.insert(real_gpu_of(ordinal).uuid);
  return static_cast<int>(gpus.size());
}

std::optional<bool> PhysicalGpu::can_map(const Uuid& peer) const {
  if (peer == identity_.uuid) return true;
  const std::optional<CUdevice> other = ordinal_of(peer);
  if (!other) return std::nullopt;
  int can = 0;
  driver().cuDeviceCanAccessPeer(&can, ordinal_, *other);
  return can != 0;
}

// NVML knows the GPUs that CUDA_VISIBLE_DEVICES hides.
bool PhysicalGpu::has_atomics_with(const Uuid& peer) const {
  if (peer == identity_.uuid) return true;
  const std::optional<CUdevice> other = ordinal_of(peer);
  if (!other) return topo::have_native_atomics(identity_.uuid, peer);
  int has = 0;
  driver().cuDeviceGetP2PAttribute(&has, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED, ordinal_,
                                   *other);
  return has != 0;
}

PhysicalGpu& PhysicalGpu::of(CUcontext context) {
  static std::mutex mutex;
  static auto& all = *new std::map<CUcontext, std::list<PhysicalGpu>>;  // outlives exit handlers
  const std::lock_guard lock(mutex);
  std::list<PhysicalGpu>& generations = all[context];
  if (generations.empty() || !generations.back().is_alive()) generations.emplace_back(context);
  return generations.back();
}

bool PhysicalGpu::is_alive() const {
  unsigned flags = 0;
  const CUresult result = driver().cuMemHostGetFlags(&flags, sentinel_.at<char>());
  return result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_DEINITIALIZED &&
         result != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

std::shared_ptr<char> PhysicalGpu::take(FreeBlocks& blocks, std::size_t bytes,
                                        char* (*make)(std::size_t)) {
  const std::size_t size = arch::round_up(bytes, kBlockStep);
  std::unique_lock lock(mutex_);
  const auto found = blocks.extract(size);
  lock.unlock();
  return {found ? found.mapped() : make(size), [this, &blocks, size](char* block) {
            const std::lock_guard return_lock(mutex_);
            blocks.emplace(size, block);
          }};
}

GpuBuffer PhysicalGpu::allocate(std::size_t bytes) {
  return take(on_gpu_, bytes, allocate_new_block);
}

Pinned PhysicalGpu::pin(std::size_t bytes) {
  std::shared_ptr<char> block = take(pinned_, bytes, pin_new_block);
  std::memset(block.get(), 0, bytes);
  CUdeviceptr on_gpu = 0;
  check(driver().cuMemHostGetDevicePointer(&on_gpu, block.get(), 0), "map host memory for the GPU");
  return {std::move(block), host_pointer(on_gpu)};
}

}  // namespace sundog::cuda
