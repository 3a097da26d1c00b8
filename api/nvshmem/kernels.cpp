// What the program's device code needs from the library.
#include "api/nvshmem/job.h"
#include "api/nvshmem/refuse.h"
#include "api/nvshmem/units.h"
#include "cuda/cuda.h"
#include "nvshmem.h"

using namespace sundog;
using namespace sundog::nvshmem;

namespace {

// Fills in the state of code that the program loaded through the driver.
int inform(const char* call, cuda::Code kind, void* code, bool is_finalizing) {
  return host_call(call).with_job([&](shmem::Job& job) -> int {
    Gpu* gpu = job.world().gpu();
    if (gpu == nullptr) {
      return refuse(call, "no GPU has the heap yet; choose one and call nvshmem_barrier_all first",
                    NVSHMEMX_ERROR_GPU_NOT_SELECTED);
    }
    void* variable = nullptr;
    const auto find = [&] { variable = cuda::find_variable(kind, code, "sundog_kernel_state"); };
    if (code != nullptr) cuda::with_context(current_job->context(), find);
    if (variable == nullptr) {
      return refuse(
          call,
          "this code has no state to fill in; compile it with Sundog's nvshmem.h, without -rdc");
    }
    const KernelState state = is_finalizing ? KernelState() : current_job->kernel_state();
    gpu->copy(variable, &state, sizeof state, {});
    gpu->quiet();
    return NVSHMEMX_SUCCESS;
  });
}

}  // namespace

int nvshmemx_cumodule_init(CUmod_st* module) {
  return inform(__func__, cuda::Code::kModule, module, false);
}

int nvshmemx_cumodule_finalize(CUmod_st* module) {
  return inform(__func__, cuda::Code::kModule, module, true);
}

int nvshmemx_culibrary_init(CUlib_st* library) {
  return inform(__func__, cuda::Code::kLibrary, library, false);
}

int nvshmemx_culibrary_finalize(CUlib_st* library) {
  return inform(__func__, cuda::Code::kLibrary, library, true);
}

void sundog_nvshmem_add_unit(int abi, const char* version, sundog_nvshmem_uploader upload) {
  add_unit(abi, version, upload);
  if (current_job == nullptr) return;
  host_call("loading a library").with_job([](shmem::Job& /*job*/) {
    check_units();
    current_job->inform_new_kernels();
  });
}

void sundog_nvshmem_remove_unit(sundog_nvshmem_uploader upload) { remove_unit(upload); }

void sundog_nvshmem_list_extents() {
  shmem::KernelTables::are_extents_wanted = true;
  if (current_job != nullptr) publish_extents("loading a library");
}

void sundog_nvshmem_device_chosen(int device) {
  if (current_job != nullptr) current_job->inform_kernels_on(device);
}

void sundog_nvshmem_prepare_launch(const char* call) {
  host_call(call).with_job([](shmem::Job& job) { job.place_heap(true); });
}

// Until the PEs have compared their GPUs, any of them might share this one.
int sundog_nvshmem_gpu_sharers(const char* call) {
  return host_call(call).with_job([](shmem::Job& job) {
    const Gpu* gpu = job.world().gpu();
    return gpu != nullptr ? gpu->sharers() : job.world().size();
  });
}

// Until the PEs have compared their GPUs, this one might need a proxy.
int sundog_nvshmem_spare_multiprocessors(const char* call) {
  return host_call(call).with_job([](shmem::Job& job) {
    if (const Gpu* gpu = job.world().gpu()) return gpu->spare_multiprocessors();
    return job.world().size() > 1 ? 1 : 0;
  });
}

void sundog_nvshmem_report(const char* call, const char* message) { refuse(call, message); }
