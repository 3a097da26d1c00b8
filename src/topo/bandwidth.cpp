#include "topo/bandwidth.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace sundog::topo {
namespace {

constexpr double kUsualNvlinkSpeed = 25;

// The number of NVLinks between two GPUs on NVSwitches tells what they probably are.
struct Signature {
  int nvlinks;
  const char* gpu;
  int pcie_generation;
};
constexpr std::array<Signature, 3> kSignatures{
    {{6, "a V100", 3}, {12, "an A100", 4}, {18, "an H100", 5}}};

}  // namespace

double pcie_speed(double gigatransfers, int lanes) {
  if (!(gigatransfers > 0 && gigatransfers < 1e3)) return 0;
  const double payload = gigatransfers < 8    ? 8.0 / 10
                         : gigatransfers < 64 ? 128.0 / 130
                                              : 242.0 / 256;
  return gigatransfers * payload * lanes / 8;
}

double pcie_speed_of_generation(int generation, int lanes) {
  constexpr std::array kGigatransfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
  if (generation < 1 || generation > std::ssize(kGigatransfers)) return 0;
  return pcie_speed(kGigatransfers[generation - 1], lanes);
}

double nvlink_speed(const Device& gpu) {
  if (gpu.nvlink_speed > 0) return gpu.nvlink_speed;
  if (gpu.sm == 86) return 14.0625;  // the bridges of workstation cards
  if (gpu.sm > 0) return gpu.sm < 70 ? 20 : gpu.sm < 100 ? kUsualNvlinkSpeed : 50;
  const auto is_a = [&](const char* model) { return gpu.name.find(model) != std::string::npos; };
  return is_a("P100") ? 20 : is_a("B200") || is_a("B300") ? 50 : 0;
}

Bandwidth::Bandwidth(const Machine& machine) : machine_(machine) {
  for (const Pair pair : gpu_pairs(machine)) {
    const Link link = machine.links(pair.a, pair.b);
    if (link.path == Path::kSoc) {
      assumed_generation_ = 3;
      reason_ = "suits a tool so old that it prints SOC";
    }
    for (const Signature& signature : kSignatures) {
      if (link.nvlinks != signature.nvlinks) continue;
      assumed_generation_ = signature.pcie_generation;
      reason_ = fmt::format("{} has, as {} suggests", signature.gpu, link.name());
    }
  }
}

double Bandwidth::pcie_of(int device) const {
  const double stated = machine_.devices[device].pcie_speed;
  return stated > 0 ? stated : pcie_speed_of_generation(assumed_generation_, 16);
}

double Bandwidth::nvlink_of(int gpu) const {
  const double stated = nvlink_speed(machine_.devices[gpu]);
  return stated > 0 ? stated : kUsualNvlinkSpeed;
}

std::optional<double> Bandwidth::between(Pair pair) const {
  const Link link = machine_.links(pair.a, pair.b);
  if (!link.is_known()) return std::nullopt;
  if (link.is_nvlink()) return link.nvlinks * std::min(nvlink_of(pair.a), nvlink_of(pair.b));
  return std::min(pcie_of(pair.a), pcie_of(pair.b));
}

std::optional<double> Bandwidth::to_host() const {
  if (machine_.gpu_count == 0) return std::nullopt;
  const auto speed_of = [&](int gpu) {
    return machine_.devices[gpu].host_speed > 0 ? machine_.devices[gpu].host_speed : pcie_of(gpu);
  };
  double lowest = speed_of(0);
  for (int gpu = 1; gpu < machine_.gpu_count; gpu++) lowest = std::min(lowest, speed_of(gpu));
  return lowest;
}

std::vector<double> Bandwidth::speeds_of(const std::vector<Pair>& pairs) const {
  std::vector<double> speeds;
  for (const Pair pair : pairs) {
    if (const std::optional<double> speed = between(pair)) speeds.push_back(*speed);
  }
  return speeds;
}

std::optional<double> Bandwidth::lowest(const std::vector<Pair>& pairs) const {
  const std::vector<double> speeds = speeds_of(pairs);
  return speeds.empty() ? std::nullopt : std::optional(std::ranges::min(speeds));
}

std::optional<double> Bandwidth::highest(const std::vector<Pair>& pairs) const {
  const std::vector<double> speeds = speeds_of(pairs);
  return speeds.empty() ? std::nullopt : std::optional(std::ranges::max(speeds));
}

std::vector<std::string> Bandwidth::assumptions() const {
  std::vector<std::string> notes;
  if (machine_.gpu_count == 0) return notes;
  std::optional<int> with_nvlink;
  bool crosses_a_cpu = false;
  for (const Pair pair : gpu_pairs(machine_)) {
    const Link link = machine_.links(pair.a, pair.b);
    if (link.is_nvlink()) with_nvlink = pair.a;
    crosses_a_cpu |= link.is_known() && link.path <= Path::kPhb;
  }

  if (with_nvlink && nvlink_speed(machine_.devices[*with_nvlink]) > 0) {
    notes.push_back(
        fmt::format("An NVLink of these GPUs carries {:g} GB/s.", nvlink_of(*with_nvlink)));
  } else if (with_nvlink) {
    notes.emplace_back(
        "An NVLink is assumed to carry 25 GB/s, as on a V100, A100 or H100 (P100: 20, B200: 50).");
  } else if (!machine_.knows_nvlinks && machine_.gpu_count > 1) {
    notes.emplace_back("GPUs are assumed to talk over PCIe. NVLinks, if any, would be faster.");
  }
  if (std::ranges::all_of(machine_.gpus(), [](const Device& gpu) { return gpu.pcie_speed > 0; })) {
    notes.emplace_back(
        "PCIe runs at the speed stated for each device, with no narrower link above.");
  } else {
    notes.push_back(fmt::format("PCIe is assumed to be x16 of generation {}, which {}.",
                                assumed_generation_, reason_));
  }
  if (std::ranges::any_of(machine_.gpus(), [](const Device& gpu) { return gpu.host_speed > 0; })) {
    notes.emplace_back("A GPU that has NVLinks to its CPU uses those to reach the host.");
  }
  if (crosses_a_cpu) {
    notes.emplace_back(
        "A path through a CPU is assumed to keep PCIe's speed. Many are much slower.");
  }
  notes.emplace_back("Each link has only this traffic, and its protocol costs nothing.");
  return notes;
}

}  // namespace sundog::topo
