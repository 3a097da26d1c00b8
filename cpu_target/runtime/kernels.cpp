// Kernels, their launches and their modules, for both APIs.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <span>

#include "cpu_target/runtime/block.h"
#include "cpu_target/runtime/grid.h"
#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/stream.h"

namespace sundog::cpu_cuda {
namespace {

struct Kernel {
  Unpacker unpacker = nullptr;
  unsigned max_threads = kMaxBlockThreads;
  KernelState state{kUsualSharedBytes};
};

struct Kernels {
  std::mutex mutex;
  std::map<const void*, Kernel> by_address;  // entries are never removed, so they never move
};

thread_local const Configuration* configuration = nullptr;

// A launch from a static constructor may come before its kernel has been added.
Kernel& entry_for(const void* address) {
  const std::lock_guard lock(the<Kernels>().mutex);
  return the<Kernels>().by_address[address];
}

Kernel& known_kernel(const void* address, cudaError_t otherwise = cudaErrorInvalidDeviceFunction) {
  Kernel& kernel = entry_for(address);
  require(kernel.unpacker != nullptr, otherwise);
  return kernel;
}

bool fits(dim3 size, dim3 most) {
  return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
}

unsigned blocks_per_multiprocessor(unsigned threads, std::size_t shared_bytes) {
  const unsigned warps = (threads + warpSize - 1) / warpSize;
  return std::min<std::size_t>({kMultiprocessorBlocks, kMultiprocessorThreads / warpSize / warps,
                                kMaxSharedBytes / std::max<std::size_t>(shared_bytes, 1)});
}

void check_shape(const Shape& shape, unsigned max_threads, const KernelState& state) {
  const std::uint64_t threads = volume(shape.block);
  require(fits(shape.grid, kMaxGrid) && fits(shape.block, kMaxBlock) && threads <= kMaxBlockThreads,
          cudaErrorInvalidConfiguration);
  require(threads <= max_threads && shape.shared_bytes <= state.max_shared_bytes);
  if (!shape.is_cooperative) return;
  require(volume(shape.grid) <=
              kMultiprocessors * blocks_per_multiprocessor(threads, shape.shared_bytes),
          cudaErrorCooperativeLaunchTooLarge);
}

// The kernel's own prologue does the launch, and can only leave an error for cudaGetLastError.
cudaError_t launch_by_address(const void* address, const Shape& shape, void** arguments,
                              cudaStream_t stream) {
  return runtime_call([&] {
    const Unpacker unpack = known_kernel(address).unpacker;
    const Configuration governing(shape, stream);
    const cudaError_t before = cudaGetLastError();
    unpack(address, arguments);
    check(std::exchange(last_error(), before));
  });
}

}  // namespace

Configuration::Configuration(const Shape& shape, cudaStream_t stream)
    : shape_(shape), stream_(stream), outer_(configuration) {
  if (in_kernel()) {
    running_block->fail(cudaErrorNotSupported,
                        "it launches a kernel, but the CPU target has no dynamic parallelism; "
                        "launch from the host");
  }
  configuration = this;
}

Configuration::~Configuration() { configuration = outer_; }

bool add_kernel(const void* kernel, Unpacker unpacker, unsigned max_threads) noexcept {
  Kernel& entry = entry_for(kernel);
  entry.unpacker = unpacker;
  entry.max_threads = max_threads;
  return true;
}

void submit(const void* kernel, const char* name, unsigned max_threads, const Call* call) {
  runtime_call([&] {
    std::shared_ptr<const Call> owned(call);
    require(configuration != nullptr, cudaErrorMissingConfiguration);
    const std::shared_ptr<Stream> stream = Stream::of(configuration->stream());
    const Launch launch{name, configuration->shape(), std::move(owned), &entry_for(kernel).state,
                        &stream->device()};
    check_shape(launch.shape, max_threads, *launch.state);
    stream->submit([launch] { std::make_shared<Grid>(launch)->run(); });
  });
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch_by_address(kernel, {grid, block, shared_bytes, false}, arguments, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return launch_by_address(kernel, {grid, block, shared_bytes, true}, arguments, stream);
}

// Registers and static memory are the host compiler's business, and limit nothing.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call([&] {
    const Kernel& known = known_kernel(kernel);
    out(attributes) = {};
    attributes->maxThreadsPerBlock = static_cast<int>(known.max_threads);
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(known.state.max_shared_bytes);
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call([&] {
    Kernel& known = known_kernel(kernel);
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return;
    require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize &&
            static_cast<size_t>(value) <= kMaxSharedBytes);
    known.state.max_shared_bytes = value;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*preference*/) {
  return runtime_call([&] { known_kernel(kernel); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int block_threads, size_t shared_bytes) {
  return runtime_call([&] {
    require(block_threads > 0);
    const bool is_allowed =
        static_cast<unsigned>(block_threads) <= known_kernel(kernel).max_threads;
    out(blocks) =
        is_allowed ? static_cast<int>(blocks_per_multiprocessor(block_threads, shared_bytes)) : 0;
  });
}

// Queued work may still need the code, so it stays loaded.
CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return driver_call([&] {
    require(path != nullptr);
    require(access(path, R_OK) == 0, cudaErrorFileNotFound);
    // Without a slash, dlopen would search the library path.
    const std::string file = (path[0] == '/' ? "" : "./") + std::string(path);
    out(module) = static_cast<CUmodule>(dlopen(file.c_str(), RTLD_NOW | RTLD_NODELETE));
    require(*module != nullptr, cudaErrorInvalidKernelImage);
  });
}

CUresult cuModuleLoadData(CUmodule* /*module*/, const void* /*image*/) {
  return CUDA_ERROR_NO_BINARY_FOR_GPU;
}

CUresult cuModuleUnload(CUmodule module) {
  return driver_call(
      [&] { require(module != nullptr && dlclose(module) == 0, cudaErrorInvalidResourceHandle); });
}

CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
  return driver_call([&] {
    require(module != nullptr && name != nullptr);
    void* const address = dlsym(module, name);
    known_kernel(address, cudaErrorSymbolNotFound);
    out(kernel) = static_cast<CUfunction>(address);
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return driver_call([&] {
    require(module != nullptr && name != nullptr);
    void* const variable = dlsym(module, name);
    Dl_info place;
    void* symbol = nullptr;
    require(variable != nullptr && dladdr1(variable, &place, &symbol, RTLD_DL_SYMENT) != 0 &&
                symbol != nullptr,
            cudaErrorSymbolNotFound);
    const std::size_t size = static_cast<const ElfW(Sym)*>(symbol)->st_size;
    check(sundog_cpu_cuda_add_variable(variable, size));
    if (address != nullptr) *address = address_of(variable);
    if (bytes != nullptr) *bytes = size;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction kernel) {
  return driver_call([&] {
    cudaFuncAttributes all;
    check(cudaFuncGetAttributes(&all, kernel));
    switch (attribute) {
      case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        out(value) = all.maxThreadsPerBlock;
        break;
      case CU_FUNC_ATTRIBUTE_NUM_REGS:
        out(value) = all.numRegs;
        break;
      default:
        require(attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION, cudaErrorNotSupported);
        out(value) = all.ptxVersion;
    }
  });
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return driver_call([&] {
    require(extra == nullptr, cudaErrorNotSupported);
    check(cudaLaunchKernel(kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, arguments,
                           shared_bytes, stream));
  });
}

// Leave to overlap the kernel before need not be taken.
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction kernel, void** arguments,
                          void** extra) {
  const CUresult result = driver_call([&] {
    require(config != nullptr, cudaErrorInvalidValue);
    for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
      require(attribute.id == CU_LAUNCH_ATTRIBUTE_IGNORE ||
                  attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
              cudaErrorNotSupported);
    }
  });
  if (result != CUDA_SUCCESS) return result;
  return cuLaunchKernel(kernel, config->gridDimX, config->gridDimY, config->gridDimZ,
                        config->blockDimX, config->blockDimY, config->blockDimZ,
                        config->sharedMemBytes, config->hStream, arguments, extra);
}
