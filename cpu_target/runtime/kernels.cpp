// Kernels, their launches and their modules, for both APIs.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "cpu_target/runtime/block.h"
#include "cpu_target/runtime/grid.h"
#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/stream.h"

namespace sundog::cpu_cuda {
namespace {

thread_local const Configuration* configuration = nullptr;

bool fits(dim3 size, dim3 most) {
  return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
}

unsigned blocks_that_fit(Room room, unsigned threads, std::size_t shared_bytes) {
  const unsigned warps = (threads + warpSize - 1) / warpSize;
  return std::min<std::size_t>({room.blocks, room.threads / warpSize / warps,
                                kMaxSharedBytes / std::max<std::size_t>(shared_bytes, 1)});
}

void check_shape(const Shape& shape, const RegisteredKernel& kernel) {
  const std::uint64_t threads = volume(shape.block);
  require(fits(shape.grid, kMaxGrid) && fits(shape.block, kMaxBlock) && threads <= kMaxBlockThreads,
          cudaErrorInvalidConfiguration);
  require(threads <= kernel.traits.max_threads && shape.shared_bytes <= kernel.max_shared_bytes);
  if (!shape.is_cooperative) return;
  require(volume(shape.grid) <= std::uint64_t{multiprocessor_count()} *
                                    blocks_that_fit(kMultiprocessor, threads, shape.shared_bytes),
          cudaErrorCooperativeLaunchTooLarge);
}

cudaError_t launch(const void* stub, const Shape& shape, const void* const* arguments,
                   cudaStream_t handle) {
  return runtime_call([&] {
    RegisteredKernel& kernel = kernel_at(stub);
    check_shape(shape, kernel);
    const std::shared_ptr<Stream> stream = Stream::of(handle);
    const auto call = std::make_shared<const Call>(kernel, stream->device(), arguments);
    if (kernel.traits.is_checked) observer()->expect_checked_kernel();
    stream->submit([=] { std::make_shared<Grid>(call, shape)->run(); });
  });
}

}  // namespace

Configuration::Configuration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t handle)
    : shape{grid, block, shared_bytes, false}, stream(handle), outer_(configuration) {
  if (in_kernel()) {
    running_block->fail(cudaErrorNotSupported,
                        "it launches a kernel, but the CPU target has no dynamic parallelism; "
                        "launch from the host");
  }
  configuration = this;
}

Configuration::~Configuration() { configuration = outer_; }

void submit(const void* stub, const void* const* arguments) {
  if (configuration == nullptr) {
    last_error() = cudaErrorMissingConfiguration;
  } else {
    launch(stub, configuration->shape, arguments, configuration->stream);
  }
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch(kernel, {grid, block, shared_bytes, false}, arguments, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return launch(kernel, {grid, block, shared_bytes, true}, arguments, stream);
}

// All other attributes are hints, or give leave that need not be taken.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  return runtime_call([&] {
    Shape shape{out(config).gridDim, config->blockDim, config->dynamicSmemBytes, false};
    for (const auto& [id, value] : std::span(config->attrs, config->numAttrs)) {
      if (id == cudaLaunchAttributeCooperative) shape.is_cooperative = value.cooperative != 0;
      const auto [x, y, z] = id == cudaLaunchAttributeClusterDimension
                                 ? value.clusterDim
                                 : decltype(value.clusterDim){};
      if (x * y * z > 1 || id == cudaLaunchAttributeProgrammaticEvent ||
          id == cudaLaunchAttributeLaunchCompletionEvent) {
        throw Failure{static_cast<cudaError_t>(sundog_cpu_cuda_refuse(
            "cudaLaunchKernelEx", "clusters, or a launch's own events", nullptr, 0))};
      }
    }
    check(launch(kernel, shape, arguments, config->stream));
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  return runtime_call([&] { out(name) = kernel_at(kernel).traits.name; });
}

// The driver too takes a stub's address for its kernel.
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* kernel) {
  return runtime_call(
      [&] { out(function) = static_cast<cudaFunction_t>(kernel_at(kernel).stub.address); });
}

// Registers and static memory are the host compiler's business, and limit nothing.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call([&] {
    const RegisteredKernel& known = kernel_at(kernel);
    out(attributes) = {};
    attributes->maxThreadsPerBlock = static_cast<int>(known.traits.max_threads);
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(known.max_shared_bytes);
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call([&] {
    RegisteredKernel& known = kernel_at(kernel);
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return;
    require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize &&
            static_cast<size_t>(value) <= kMaxSharedBytes);
    known.max_shared_bytes = value;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*preference*/) {
  return runtime_call([&] { kernel_at(kernel); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int block_threads, size_t shared_bytes) {
  return runtime_call([&] {
    require(block_threads > 0);
    const bool is_allowed =
        static_cast<unsigned>(block_threads) <= kernel_at(kernel).traits.max_threads;
    out(blocks) =
        is_allowed ? static_cast<int>(blocks_that_fit(kOccupancy, block_threads, shared_bytes)) : 0;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int block_threads,
                                                                   size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, block_threads, shared_bytes);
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
    kernel_at(address, cudaErrorSymbolNotFound);
    out(kernel) = static_cast<CUfunction>(address);
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return driver_call([&] {
    require(module != nullptr && name != nullptr);
    const void* const shadow = dlsym(module, name);
    require(shadow != nullptr, cudaErrorSymbolNotFound);
    const auto variable = variable_at(shadow, Device::current());
    if (address != nullptr) *address = address_of(variable->address);
    if (bytes != nullptr) *bytes = variable->bytes;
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
