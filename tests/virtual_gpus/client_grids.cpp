// The client's cases that launch. A quarter of the mock GPU holds 132 blocks.
#include <dlfcn.h>
#include <sys/wait.h>

#include <bit>
#include <cstdlib>

#include "base/virtual_gpus.h"
#include "client.h"
#include "mock_launches.h"

using namespace sundog::virtual_gpus;

extern "C" {
int cudaLaunchKernel(Kernel kernel, Dimensions grid, void** arguments, Stream stream);
int cudaLaunchCooperativeKernel(Kernel kernel, unsigned blocks);
int cudaGraphAddKernelNode(Context* node, const KernelNode* what);
int cudaGraphExecNodeSetParams(Context node, const AnyNode* what);
int cudaGraphInstantiate();
int cudaLibraryUnload();
int cuLaunchKernelEx_ptsz(const LaunchConfig* config, Kernel kernel, void** arguments,
                          void** extra);
int cuModuleLoad(Module* module, const char* path);
int cuModuleGetFunction(Kernel* function, Module module, const char* name);
int cuModuleUnload(Module module);
int cuTexObjectCreate();
}

namespace {

OpaqueKernel on_device_api{"_Z3sum11ncclDevComm"};

void print_failure(int status) {
  if (status != kSuccess) std::printf("error %d\n", status);
}

void launch(OpaqueKernel& kernel, Dimensions grid, void* argument = nullptr) {
  print_failure(cudaLaunchKernel(&kernel, grid, &argument, std::bit_cast<Stream>(std::size_t{7})));
}

void note_device_comm(int ordinal, int barriers = 0) {
  void* const note = dlsym(RTLD_DEFAULT, sundog::kNoteDeviceComm);
  reinterpret_cast<sundog::NoteDeviceComm*>(note)(ordinal, barriers);
}

// Of the file that MOCK_CUBIN names.
OpaqueKernel loaded_on(int ordinal) {
  OpaqueKernel kernel = on_device_api;
  OK(cudaSetDevice(ordinal));
  OK(cuModuleLoad(&kernel.module, std::getenv("MOCK_CUBIN")));
  return kernel;
}

void large_grid() {
  OK(cudaSetDevice(answer_of(cudaGetDeviceCount) - 1));
  launch(on_device_api, {67, 2});
}

// Each process stays on device 0, and lives until its child has ended.
void large_grids_of_five() {
  for (int generation = 0; generation < 5; generation++) {
    OK(cudaSetDevice(0));
    launch(on_device_api, {999});
    std::fflush(stdout);
    if (const pid_t child = fork(); child != 0) _exit(waitpid(child, nullptr, 0) == child ? 0 : 1);
  }
}

void other_grids() {
  std::array<unsigned, 64> structure{};
  OpaqueKernel plain{"plain", sizeof structure};
  OpaqueKernel by_structure{"by_structure", sizeof structure};
  OpaqueKernel pytorchs{"CUDASymmetricMemoryOps"};
  note_device_comm(3);
  launch(on_device_api, {132});
  launch(plain, {999}, structure.data());
  structure[6] = 0xcafebeef;
  launch(by_structure, {999}, structure.data());
  OK(cudaLibraryUnload());
  launch(plain, {999}, structure.data());
  launch(pytorchs, {999});
  const LaunchConfig config{{999}};
  OK(cuLaunchKernelEx_ptsz(&config, &on_device_api, nullptr, nullptr));
  OK(cudaDeviceReset());
}

void unknown_kernels() {
  OK(cudaSetDevice(3));
  OpaqueKernel plain{"plain"};
  note_device_comm(3, 500);
  note_device_comm(3, 10);
  for (const unsigned blocks : {132, 500, 501}) launch(plain, {blocks});
  OK(cudaLaunchCooperativeKernel(&plain, 200));
}

void grids_on_two_devices() {
  std::array kernels{loaded_on(0), loaded_on(1)};
  for (const int ordinal : {0, 1}) {
    OK(cudaSetDevice(ordinal));
    launch(kernels[ordinal], {999});
  }
}

void changes_to_a_module() {
  OK(cudaSetDevice(0));
  OpaqueKernel kernel = loaded_on(1);
  launch(kernel, {200});
  kernel.attributes[kMostDynamicSharedBytes] = 60'000;
  launch(kernel, {300});
  OK(cuModuleUnload(kernel.module));
  kernel = loaded_on(1);
  launch(kernel, {400});
  OK(cudaDeviceReset());
  kernel = loaded_on(1);
  launch(kernel, {400});
}

// Of four files, one is asked for a waiting kernel, one for another, and one has had a small grid.
void preloaded_kernels() {
  OK(cudaSetDevice(0));
  std::array kernels{loaded_on(1), loaded_on(1), loaded_on(1), loaded_on(1)};
  Kernel function = nullptr;
  OK(cuModuleGetFunction(&function, kernels[0].module, on_device_api.name));
  OK(cuModuleGetFunction(&function, kernels[1].module, "plain"));
  launch(kernels[2], {5});
  launch(kernels[3], {200});
  launch(kernels[0], {300});
  launch(kernels[2], {400});
}

void texture() { OK(cuTexObjectCreate()); }

void pytorchs_grids() {
  OpaqueKernel two_shot{"CUDASymmetricMemoryOps"};
  for (const int ordinal : {3, 2}) {
    OK(cudaSetDevice(ordinal));
    launch(two_shot, {999});
  }
}

void grid_that_no_set_takes() {
  OpaqueKernel kernel = loaded_on(3);
  kernel.needs_whole_gpu = true;
  launch(kernel, {999});
}

void cooperative_grids() {
  OK(cudaSetDevice(3));
  const LaunchAttribute cooperative{LaunchAttribute::kCooperative, 1, {}};
  const LaunchConfig config{{200}, {}, 0, nullptr, &cooperative, 1};
  print_failure(cuLaunchKernelEx_ptsz(&config, &on_device_api, nullptr, nullptr));
  for (const int ordinal : {3, 2, 1}) {
    note_device_comm(ordinal);
    print_failure(cudaLaunchCooperativeKernel(&on_device_api, 200));
  }
}

// Each node gets another grid after it is instantiated.
void change_nodes(OpaqueKernel& kernel, std::initializer_list<std::array<unsigned, 2>> grids) {
  for (const auto& [before, after] : grids) {
    AnyNode what{};
    what.launch.function = &kernel;
    what.launch.grid = {before};
    what.launch.context = std::bit_cast<Context>(std::size_t{1});  // ignored beside a function
    Context node = nullptr;
    print_failure(cudaGraphAddKernelNode(&node, &what.launch));
    what.launch.grid = {after};
    if (node != nullptr) print_failure(cudaGraphExecNodeSetParams(node, &what));
  }
}

void kernel_nodes() {
  OpaqueKernel kernel = loaded_on(3);
  change_nodes(kernel, {{999, 5}, {6, 888}});
  print_failure(cudaGraphInstantiate());
}

void node_on_a_second_device() {
  OK(cudaSetDevice(0));
  OpaqueKernel kernel = loaded_on(3);
  change_nodes(kernel, {{999, 5}});
}

}  // namespace

Cases cases_of_grids() {
  return {{"large_grid", large_grid},
          {"large_grids_of_five", large_grids_of_five},
          {"other_grids", other_grids},
          {"unknown_kernels", unknown_kernels},
          {"grids_on_two_devices", grids_on_two_devices},
          {"changes_to_a_module", changes_to_a_module},
          {"pytorchs_grids", pytorchs_grids},
          {"preloaded_kernels", preloaded_kernels},
          {"texture", texture},
          {"grid_that_no_set_takes", grid_that_no_set_takes},
          {"cooperative_grids", cooperative_grids},
          {"kernel_nodes", kernel_nodes},
          {"node_on_a_second_device", node_on_a_second_device}};
}
