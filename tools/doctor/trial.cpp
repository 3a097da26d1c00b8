// The last check: a real job, built and started as a user would.

#include <fstream>

#include "common/home.h"
#include "doctor/checks.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

// Compiling and starting CUDA take much longer than any question.
constexpr int kJobPatience = 9;

constexpr const char* kTrialSource = R"(#include <nvshmem.h>

#include <cstdio>

__global__ void greet(int* mailbox) {
  const int me = nvshmem_my_pe();
  nvshmem_int_p(mailbox, 100 + me, 1 - me);
}

int main() {
  nvshmem_init();
  const int me = nvshmem_my_pe();
  cudaError_t error = cudaSetDevice(me);
  int* mailbox = static_cast<int*>(nvshmem_calloc(1, sizeof(int)));
  if (error == cudaSuccess) {
    greet<<<1, 1>>>(mailbox);
    error = cudaGetLastError();
  }
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess) {
    std::fprintf(stderr, "PE %d: CUDA error: %s\n", me, cudaGetErrorString(error));
    nvshmem_global_exit(1);
  }
  nvshmem_barrier_all();
  int greeting = 0;
  cudaMemcpy(&greeting, mailbox, sizeof greeting, cudaMemcpyDeviceToHost);
  std::printf("PE %d got %d\n", me, greeting);
  nvshmem_finalize();
}
)";

}  // namespace

Finding check_job(Machine& machine) {
  const bool on_gpu = !machine.gpus().empty() && machine.toolkit_version();
  const char* target = on_gpu ? "gpu" : "cpu";
  const std::filesystem::path program = machine.scratch() / "trial";
  const std::string source = program.string() + ".cu";
  std::ofstream(source) << kTrialSource;
  const std::chrono::milliseconds limit = machine.patience() * kJobPatience;

  const ProbeResult built =
      probe({this_executable(), "cc", "--target", target, source, "-o", program}, limit);
  if (!built.succeeded()) {
    return Finding().fail(
        fmt::format("`sundog cc --target {}` {}", target, Machine::failure_of(built, limit)),
        "mend what failed above; Sundog needs a C++17 compiler, such as g++");
  }
  const ProbeResult ran = probe({this_executable(), "run", "-n", "2", program}, limit);
  if (!ran.succeeded()) {
    return Finding().fail(
        "`sundog run -n 2` " + Machine::failure_of(ran, limit),
        "do as that says, and mend what failed above; SUNDOG_VERBOSE=1 makes a job say more");
  }
  if (!contains(ran.out, "PE 0 got 101\n") || !contains(ran.out, "PE 1 got 100\n")) {
    return Finding().fail(
        "the PEs should have got 101 and 100, but: " + listed(split(trimmed(ran.out), '\n')),
        "writes between GPUs vanish where an IOMMU or ACS redirects them; boot with iommu=pt, and "
        "turn ACS off");
  }

  Finding finding;
  finding.ok(fmt::format("2 PEs were built and run, and their kernels traded data on {}",
                         !on_gpu                     ? "the CPU"
                         : machine.gpus().size() > 1 ? "GPUs 0 and 1"
                                                     : "one GPU"));
  if (const auto warning = after(ran.err, "warning:"))
    finding.warn(std::string(*warning), "do as that says");
  return finding;
}

}  // namespace sundog::tools::doctor
