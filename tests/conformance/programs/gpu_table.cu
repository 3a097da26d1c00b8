// usage: gpu_table CASE...     Each form of each name on a GPU heap, and the calls that take the
//                              driver's objects.
#include <dlfcn.h>

#include <filesystem>
#include <set>

#include "../../nvshmem/programs/gpu_harness.cuh"
#include "stage.h"

namespace checks {

// A kernel ends the job by a trap, which is then for Sundog to report.
bool expects_trap = false;

cudaStream_t test_stream() {
  static const cudaStream_t stream = [] {
    cudaStream_t created = nullptr;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
    return created;
  }();
  return stream;
}

void finish_stream() {
  REQUIRE_CUDA(cudaGetLastError());
  const cudaError_t outcome = cudaStreamSynchronize(test_stream());
  if (!expects_trap) REQUIRE_CUDA(outcome);
}

void* allocate_for_host_and_gpu(std::size_t bytes) {
  void* memory = nullptr;
  REQUIRE_CUDA(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped));
  return std::memset(memory, 0, bytes);
}

namespace {

// The driver is opened at run time, so that this program links where there is none.
void* find_in_driver(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) fail(text("the driver has no ", name));
  return function;
}

#define SPELLING(name) #name
#define REQUIRE_DRIVER(function, ...)                                                         \
  REQUIRE_EQ(                                                                                 \
      reinterpret_cast<decltype(&function)>(find_in_driver(SPELLING(function)))(__VA_ARGS__), \
      CUDA_SUCCESS)

// Needs no GPU. Kernels have every host name, and groups the transfers and collectives.
void check_forms() {
  std::set<std::string> missing;
  for (const Name& name : host_names()) {
    if (name.form != Form::kHost) continue;
    missing.insert(name.text);
    const Meaning meaning(name);
    for (const char* family :
         {"put", "get", "barrier", "sync", "broadcast", "fcollect", "alltoall", "reduce"}) {
      if (!meaning.has(family) || meaning.has("_get_")) continue;
      for (const char* group : {"_warp", "_block"}) {
        missing.insert("nvshmemx" + name.text.substr(name.text.find('_')) + group);
      }
    }
  }
  for (const Name& name : device_names()) {
    if (missing.erase(name.text) == 0) fail(name.text + " is not expected in kernels");
  }
  if (!missing.empty()) fail(*missing.begin() + " is missing from kernels");
}

void exit_from_kernel() {
  expects_trap = true;
  exit_through_table(device_names(), 42);
}

std::string module_path() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("module.fatbin");
}

void require_greeting(CUmodule module, int* slot, int value) {
  CUfunction kernel = nullptr;
  void* arguments[] = {&slot, &value};
  REQUIRE_DRIVER(cuModuleGetFunction, &kernel, module, "greet_right");
  REQUIRE_DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, test_stream(), arguments, nullptr);
  finish_stream();
  REQUIRE_EQ(load(slot), value + left());
}

void check_module() {
  const Symmetric<int> slot;
  CUmodule module = nullptr;
  REQUIRE_DRIVER(cuModuleLoad, &module, module_path().c_str());
  REQUIRE_EQ(nvshmemx_cumodule_init(module), 0);
  require_greeting(module, slot.get(), 1000);
  REQUIRE_EQ(nvshmemx_cumodule_finalize(module), 0);
  REQUIRE_DRIVER(cuModuleUnload, module);
  REQUIRE(nvshmemx_cumodule_init(nullptr) != 0);
}

#if CUDA_VERSION >= 12000
void check_library() {
  const Symmetric<int> slot;
  CUlibrary library = nullptr;
  CUmodule module = nullptr;
  REQUIRE_DRIVER(cuLibraryLoadFromFile, &library, module_path().c_str(), nullptr, nullptr, 0,
                 nullptr, nullptr, 0);
  REQUIRE_EQ(nvshmemx_culibrary_init(library), 0);
  REQUIRE_DRIVER(cuLibraryGetModule, &module, library);
  require_greeting(module, slot.get(), 2000);
  REQUIRE_EQ(nvshmemx_culibrary_finalize(library), 0);
  REQUIRE_DRIVER(cuLibraryUnload, library);
}
#else
void check_library() { REQUIRE(nvshmemx_culibrary_init(nullptr) != 0); }
#endif

// Memory of the program's own that processes can share. It lives as long as the program.
int* create_shareable(std::size_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  REQUIRE_CUDA(cudaGetDevice(&properties.location.id));
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  REQUIRE_DRIVER(cuMemCreate, &handle, bytes, &properties, 0);
  REQUIRE_DRIVER(cuMemAddressReserve, &address, bytes, 0, 0, 0);
  REQUIRE_DRIVER(cuMemMap, address, bytes, 0, handle, 0);
  REQUIRE_DRIVER(cuMemSetAccess, address, bytes, &access, 1);
  return reinterpret_cast<int*>(address);
}

void check_symmetric_buffer() {
  constexpr std::size_t kBytes = 4 << 20;
  constexpr std::size_t kLast = kBytes / sizeof(int) - 1;
  int* const own = create_shareable(kBytes);
  const DeviceArray<char> unshareable(kBytes);
  void* const offered = me() == 1 ? static_cast<void*>(unshareable.get()) : own;
  REQUIRE(nvshmemx_buffer_register_symmetric(offered, kBytes, 0) == nullptr);

  for (const int value : {100, 200}) {
    auto* symmetric = static_cast<int*>(nvshmemx_buffer_register_symmetric(own, kBytes, 0));
    REQUIRE(symmetric != nullptr);
    nvshmem_int_p(symmetric + kLast, value + me(), right());
    nvshmem_barrier_all();
    REQUIRE_EQ(load(own + kLast), value + left());
    nvshmem_int_max_reduce(NVSHMEM_TEAM_WORLD, symmetric, symmetric + kLast, 1);
    REQUIRE_EQ(load(own), value + pes() - 1);
    REQUIRE(nvshmemx_buffer_unregister_symmetric(symmetric, kBytes / 2) != 0);
    REQUIRE_EQ(nvshmemx_buffer_unregister_symmetric(symmetric, kBytes), 0);
    int* const preferred = symmetric - 3 * kBytes;
    REQUIRE(nvshmemx_buffer_register_symmetric_at_preferred_address(own, kBytes, preferred, 0) ==
            preferred);
    REQUIRE_EQ(nvshmem_int_g(preferred + kLast, right()), value + me());
    REQUIRE_EQ(nvshmemx_buffer_unregister_symmetric(preferred, kBytes), 0);
  }
}

// Later teams get the scratch of earlier ones, which must leave nothing in it.
void check_many_teams() {
  const Symmetric<int> number;
  for (const std::size_t count : {1024, 40}) {
    std::vector<nvshmem_team_t> teams(count);
    for (nvshmem_team_t& team : teams) {
      REQUIRE_EQ(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, pes(), nullptr, 0, &team), 0);
    }
    for (std::size_t i = 0; i < count; i++) {
      store(number.get(), static_cast<int>(count + i));
      nvshmemx_int_sum_reduce_on_stream(teams[i], number.get(), number.get(), 1, test_stream());
      finish_stream();
      REQUIRE_EQ(load(number.get()), static_cast<int>(count + i) * pes());
    }
    for (const nvshmem_team_t team : teams) nvshmem_team_destroy(team);
  }
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  nvshmem_init();
  run_cases({{"forms", check_forms},
             {"pick_gpu", pick_gpu},
             {"host_names", [] { check_names(host_names()); }},
             {"device_names", [] { check_names(device_names()); }},
             {"global_exit", exit_from_kernel},
             {"module", check_module},
             {"library", check_library},
             {"symmetric_buffer", check_symmetric_buffer},
             {"many_teams", check_many_teams}},
            argc, argv);
  nvshmem_finalize();
}
