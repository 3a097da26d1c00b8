#include "cpu_target/runtime/machine.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace sundog::cpu_cuda {

const Settings& settings() {
  static const Settings values = Settings::from_environment();
  return values;
}

int device_count() {
  if (settings().cpu_devices) return *settings().cpu_devices;
  for (const char* variable : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "LOCAL_WORLD_SIZE",
                               "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto count = environment(variable)) return std::max(1, std::atoi(count->data()));
  }
  // An NCCL program that no launcher started makes its own ranks, one for each device.
  static const bool uses_nccl = dlsym(RTLD_DEFAULT, "ncclCommInitAll") != nullptr;
  return uses_nccl ? 8 : 1;
}

unsigned core_count() {
  static const unsigned count = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  }();
  return count;
}

std::size_t memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

const char* speaker() {
  static const auto* const text = [] {
    auto rank = environment("PMI_RANK");
    if (!rank) rank = environment("PMIX_RANK");
    return new std::string(rank ? fmt::format("PE {}: ", *rank) : "");
  }();
  return text->c_str();
}

// There are usually more waiting threads than cores, so none spins. A store wakes nobody, so the
// naps stay short.
void rest(unsigned polls) {
  constexpr unsigned kYields = 16;
  constexpr unsigned kLongestNap = 1000;
  if (polls < kYields) return std::this_thread::yield();
  std::this_thread::sleep_for(
      std::chrono::microseconds(std::min(polls - kYields + 1, kLongestNap)));
}

}  // namespace sundog::cpu_cuda
