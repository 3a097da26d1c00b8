// The kinds of GPU memory in device.h.
#define SUNDOG_NO_CUDA_HEADERS
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <fstream>

#include "harness.h"

namespace checks::device {
namespace {

// A machine without a GPU has no driver to link against.
void* driver_call(const char* name) {
  return dlsym(is_simulated() ? RTLD_DEFAULT : dlopen("libcuda.so.1", RTLD_NOW), name);
}

#define DRIVER(name, ...) \
  REQUIRE(reinterpret_cast<decltype(&(name))>(driver_call(#name))(__VA_ARGS__) == CUDA_SUCCESS)

void map_piece(CUdeviceptr at) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  REQUIRE(cudaGetDevice(&properties.location.id) == cudaSuccess);
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle = 0;
  DRIVER(cuMemCreate, &handle, kPieceBytes, &properties, 0);
  DRIVER(cuMemMap, at, kPieceBytes, 0, handle, 0);
  DRIVER(cuMemRelease, handle);
  DRIVER(cuMemSetAccess, at, kPieceBytes, &access, 1);
}

std::shared_ptr<char> allocate_pieces(std::size_t bytes) {
  CUdeviceptr start = 0;
  DRIVER(cuMemAddressReserve, &start, 2 * bytes, 0, 0, 0);
  for (std::size_t at = 0; at < bytes; at += kPieceBytes) map_piece(start + bytes + at);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {reinterpret_cast<char*>(start + bytes), [=](char* /*pieces*/) {
            DRIVER(cuMemUnmap, start + bytes, bytes);
            DRIVER(cuMemAddressFree, start, 2 * bytes);
          }};
}

}  // namespace

bool is_simulated() { return dlopen("libsundog_cpu_cuda.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

int multiprocessors() {
  int count = 0;
  REQUIRE(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0) == cudaSuccess);
  return is_simulated() ? std::min(count, 4) : count;  // as Sundog counts them
}

std::shared_ptr<char> allocate(Memory kind, std::size_t bytes) {
  if (kind == Memory::kUsual) return {allocate(bytes), release};
  if (kind == Memory::kPieces) return allocate_pieces(bytes);
  void* memory = nullptr;
  if (kind == Memory::kNccl) {
    OK(ncclMemAlloc(&memory, bytes));
    return {static_cast<char*>(memory), ncclMemFree};
  }
  REQUIRE(cudaMallocAsync(&memory, bytes, cudaStreamPerThread) == cudaSuccess);
  synchronize(cudaStreamPerThread);
  return {static_cast<char*>(memory), release};
}

void replace_piece(char* piece) {
  DRIVER(cuMemUnmap, reinterpret_cast<CUdeviceptr>(piece), kPieceBytes);
  map_piece(reinterpret_cast<CUdeviceptr>(piece));
}

std::size_t used_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  if (!is_simulated()) return total - free;
  std::size_t mapped = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("sundog-device") == std::string::npos) continue;
    mapped +=
        std::stoul(line.substr(line.find('-') + 1), nullptr, 16) - std::stoul(line, nullptr, 16);
  }
  return mapped;
}

}  // namespace checks::device
