#include "cpu_target/runtime/machine.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <thread>

namespace sundog::cpu_cuda {

const Settings& settings() {
  static const Settings values = Settings::from_environment();
  return values;
}

namespace {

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

}  // namespace

// As in CUDA, the list ends before an entry that names no device. A scheduler writes it for the
// machine's real GPUs, so any number names one unless SUNDOG_CPU_DEVICES is set, as does any UUID.
// A list that `sundog` was started with, and that names none, has hidden only those GPUs.
std::vector<int> visible_devices() {
  const char* const list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<int> numbers;
  std::istringstream entries(list != nullptr ? list : "");
  for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
    int number = entry.starts_with("GPU-") || entry.starts_with("MIG-")
                     ? static_cast<int>(numbers.size())
                     : -1;
    std::from_chars(entry.data(), entry.data() + entry.size(), number);
    if (number < 0 || number >= settings().cpu_devices.value_or(INT_MAX) ||
        std::ranges::count(numbers, number) != 0)
      break;
    numbers.push_back(number);
  }
  const char* const at_launch = std::getenv("SUNDOG_VISIBLE_AT_LAUNCH");
  const bool is_launchers =
      list == nullptr || (at_launch != nullptr && std::string_view(at_launch) == list);
  if (!numbers.empty() || !is_launchers) return numbers;
  numbers.resize(device_count());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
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
// naps stay short, unless so many threads take them that waking would use up the cores.
void rest(unsigned polls, unsigned others) {
  constexpr unsigned kYields = 16;
  constexpr unsigned kLongestNap = 1000;
  constexpr unsigned kMicrosecondsForEachOther = 50;
  if (polls < kYields) return std::this_thread::yield();
  const unsigned crowd =
      std::min(polls - kYields, kMicrosecondsForEachOther) * (others / core_count());
  std::this_thread::sleep_for(
      std::chrono::microseconds(std::max(std::min(polls - kYields + 1, kLongestNap), crowd)));
}

}  // namespace sundog::cpu_cuda
