#include "doctor/cuda_probe.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace sundog::tools::doctor {
namespace {

using GpuFacts = CudaAnswer::Gpu;

// CUdevice_attribute's values, which never change. A build may have no cuda.h.
constexpr std::pair<int GpuFacts::*, int> kAttributes[] = {
    {&GpuFacts::block_threads, 1},
    {&GpuFacts::clock_khz, 13},
    {&GpuFacts::multiprocessors, 16},
    {&GpuFacts::has_watchdog, 17},
    {&GpuFacts::compute_mode, 20},
    {&GpuFacts::has_ecc, 32},
    {&GpuFacts::pci_bus, 33},
    {&GpuFacts::pci_device, 34},
    {&GpuFacts::memory_clock_khz, 36},
    {&GpuFacts::bus_bits, 37},
    {&GpuFacts::l2_bytes, 38},
    {&GpuFacts::multiprocessor_threads, 39},
    {&GpuFacts::copy_engines, 40},
    {&GpuFacts::pci_domain, 50},
    {&GpuFacts::major, 75},
    {&GpuFacts::minor, 76},
    {&GpuFacts::shared_bytes, 97},
    {&GpuFacts::has_virtual_memory, 102},
    {&GpuFacts::exports_descriptors, 103},
    {&GpuFacts::has_rdma, 116},
};
constexpr int kNativeAtomics = 3;  // a CUdevice_P2PAttribute
constexpr int kCallNotFound = 500;

}  // namespace

CudaAnswer ask_cuda() {
  CudaAnswer answer;
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) return answer;
  const auto call = [&](const char* name, auto... arguments) {
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(library, name));
    return function == nullptr ? kCallNotFound : function(arguments...);
  };
  if (Dl_info place{}; dladdr(dlsym(library, "cuInit"), &place) != 0) {
    std::strncpy(answer.library.data(), place.dli_fname, answer.library.size() - 1);
  }
  call("cuDriverGetVersion", &answer.version_code);
  answer.error = call("cuInit", 0U);
  if (answer.error == 0) answer.error = call("cuDeviceGetCount", &answer.count);
  answer.count = std::clamp(answer.count, 0, CudaAnswer::kMostGpus);

  std::array<int, CudaAnswer::kMostGpus> devices{};
  for (int i = 0; i < answer.count; i++) call("cuDeviceGet", &devices[i], i);
  for (int i = 0; i < answer.count; i++) {
    GpuFacts& gpu = answer.gpus[i];
    call("cuDeviceGetName", gpu.name.data(), static_cast<int>(gpu.name.size() - 1), devices[i]);
    call("cuDeviceTotalMem_v2", &gpu.memory, devices[i]);
    for (const auto& [field, attribute] : kAttributes) {
      call("cuDeviceGetAttribute", &(gpu.*field), attribute, devices[i]);
    }
    for (int peer = 0; peer < answer.count; peer++) {
      if (peer == i) continue;
      int reaches = 0;
      int has_atomics = 0;
      call("cuDeviceCanAccessPeer", &reaches, devices[i], devices[peer]);
      call("cuDeviceGetP2PAttribute", &has_atomics, kNativeAtomics, devices[i], devices[peer]);
      gpu.reaches |= std::uint64_t{reaches != 0} << peer;
      gpu.native_atomics |= std::uint64_t{has_atomics != 0} << peer;
    }
  }
  return answer;
}

}  // namespace sundog::tools::doctor
