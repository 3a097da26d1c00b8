#include "gpu/count.h"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "common/shell.h"
#include "process/probe.h"
#include "topo/nvml.h"

namespace sundog::tools {
namespace {

using topo::Nvml;

constexpr std::chrono::seconds kNvmlPatience(10);

std::optional<int> count_by_nvml() {
  const auto ask = [] {
    const std::optional<Nvml> nvml = Nvml::open();
    unsigned count = 0;
    const bool answered = nvml && nvml->status() == Nvml::kSuccess &&
                          nvml->call("nvmlDeviceGetCount_v2", &count) == Nvml::kSuccess;
    return answered ? std::to_string(count) : "";
  };
  const ProbeResult answer = probe(ask, kNvmlPatience);
  if (!answer.succeeded() || answer.out.empty()) return std::nullopt;
  return std::stoi(answer.out);
}

// Second best, since a container may show nodes that it may not open.
int count_device_nodes() {
  glob_t nodes{};
  glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &nodes);
  const auto count = static_cast<int>(nodes.gl_pathc);
  globfree(&nodes);
  return count;
}

bool names_a_gpu(const std::string& entry, int installed) {
  if (entry.starts_with("GPU-") || entry.starts_with("MIG-")) return true;
  int index = -1;
  std::from_chars(entry.data(), entry.data() + entry.size(), index);
  return index >= 0 && index < installed;
}

}  // namespace

Words list_visible_gpus() {
  const char* selection = std::getenv("CUDA_VISIBLE_DEVICES");
  if (selection != nullptr && *selection == '\0') return {};
  const std::optional<int> answer = count_by_nvml();
  const int installed = answer ? *answer : count_device_nodes();
  Words gpus;
  for (int index = 0; selection == nullptr && index < installed; index++) {
    gpus.push_back(std::to_string(index));
  }

  // CUDA reads the list up to its first bad entry.
  for (std::string entry : split(selection != nullptr ? selection : "", ',')) {
    std::erase(entry, ' ');
    if (!names_a_gpu(entry, installed) || std::ssize(gpus) == installed) break;
    gpus.push_back(entry);
  }
  return gpus;
}

std::vector<std::size_t> memory_of_gpus(const Words& gpus) {
  const auto ask = [&] {
    const std::optional<Nvml> nvml = Nvml::open();
    std::string answers;
    for (const std::string& name : nvml ? gpus : Words()) {
      Nvml::Device gpu = nullptr;
      const std::optional<unsigned> index = parse_number<unsigned>(name);
      const int status = index ? nvml->call("nvmlDeviceGetHandleByIndex_v2", *index, &gpu)
                               : nvml->call("nvmlDeviceGetHandleByUUID", name.c_str(), &gpu);
      std::array<std::uint64_t, 3> total_free_and_used{};
      if (status == Nvml::kSuccess)
        nvml->call("nvmlDeviceGetMemoryInfo", gpu, total_free_and_used.data());
      answers += fmt::format("{} ", total_free_and_used[0]);
    }
    return answers;
  };
  std::vector<std::size_t> bytes;
  for (const std::string& answer : words_of(probe(ask, kNvmlPatience).out)) {
    bytes.push_back(parse_number<std::size_t>(answer).value_or(0));
  }
  bytes.resize(gpus.size());
  return bytes;
}

bool is_any_gpu_exclusive() {
  const auto ask = [] {
    const std::optional<Nvml> nvml = Nvml::open();
    unsigned count = 0;
    if (nvml) nvml->call("nvmlDeviceGetCount_v2", &count);
    for (unsigned index = 0; index < count; index++) {
      Nvml::Device gpu = nullptr;
      int mode = 0;
      nvml->call("nvmlDeviceGetHandleByIndex_v2", index, &gpu);
      nvml->call("nvmlDeviceGetComputeMode", gpu, &mode);
      if (mode != 0) return std::string("yes");
    }
    return std::string();
  };
  return !probe(ask, kNvmlPatience).out.empty();
}

}  // namespace sundog::tools
