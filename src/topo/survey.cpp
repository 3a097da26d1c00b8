#include "topo/survey.h"

#include <algorithm>
#include <array>
#include <climits>

#include "base/detached.h"
#include "base/error.h"
#include "topo/bandwidth.h"
#include "topo/ring.h"

namespace sundog::topo {
namespace {

constexpr unsigned kMostNvlinks = 36;
constexpr int kNoPermission = 4;

// nvmlPciInfo_t.
struct PciInfo {
  char legacy_text[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char text[32];

  std::string bus_id() const { return format_bus_id(domain, bus, device, 0); }
};

// One GPU. A question that NVML does not answer gives an empty value.
struct Gpu {
  const Nvml& nvml;
  Nvml::Device handle;
  int index;

  template <class Answer, class... Arguments>
  std::optional<Answer> ask(const char* function, Arguments... arguments) const {
    Answer answer{};
    if (nvml.call(function, handle, arguments..., &answer) != Nvml::kSuccess) return std::nullopt;
    return answer;
  }

  std::string ask_text(const char* function) const {
    std::array<char, 97> text{};
    return nvml.call(function, handle, text.data(), 96U) == Nvml::kSuccess ? text.data() : "";
  }

  template <class... Arguments>
  Ids ask_ids(const char* function, Arguments... arguments) const {
    constexpr unsigned kBits = sizeof(long) * CHAR_BIT;
    std::array<unsigned long, Ids().size() / kBits> words{};
    Ids ids;
    const unsigned count = words.size();
    if (nvml.call(function, handle, count, words.data(), arguments...) != Nvml::kSuccess)
      return ids;
    for (unsigned word = 0; word < count; word++) ids |= Ids(words[word]) << word * kBits;
    return ids;
  }

  Device describe() const {
    Device device;
    device.name = ask_text("nvmlDeviceGetName");
    device.uuid = ask_text("nvmlDeviceGetUUID");
    // Links are told apart by bus id, so a GPU that hides its own still needs one.
    const std::optional<PciInfo> pci = ask<PciInfo>("nvmlDeviceGetPciInfo_v3");
    device.bus_id = pci ? pci->bus_id() : fmt::format("unknown {}", index);
    device.cpus = ask_ids("nvmlDeviceGetCpuAffinity");
    device.numa = ask_ids("nvmlDeviceGetMemoryAffinity", /*scope: node*/ 0U);
    int major = 0;
    const std::optional<int> minor = ask<int>("nvmlDeviceGetCudaComputeCapability", &major);
    device.sm = minor ? 10 * major + *minor : 0;
    // The greatest, since an idle GPU slows its link.
    device.pcie_speed =
        pcie_speed_of_generation(ask<int>("nvmlDeviceGetMaxPcieLinkGeneration").value_or(0),
                                 ask<int>("nvmlDeviceGetMaxPcieLinkWidth").value_or(0));
    return device;
  }

  void add_bonds(const std::string& bus_id, Inventory& inventory) const {
    constexpr int kSwitch = 2;
    for (unsigned link = 0; link < kMostNvlinks; link++) {
      if (ask<int>("nvmlDeviceGetNvLinkState", link) != 1) continue;
      const auto far_end = ask<PciInfo>("nvmlDeviceGetNvLinkRemotePciInfo_v2", link);
      // A virtual machine sees no switch at the far end, and an older driver names no types.
      const std::optional<int> type = ask<int>("nvmlDeviceGetNvLinkRemoteDeviceType", link);
      const bool is_gpu_here =
          far_end && std::ranges::any_of(inventory.gpus, [&](const Inventory::Item& gpu) {
            return gpu.device.bus_id == far_end->bus_id();
          });
      if (is_gpu_here) {
        inventory.bonds.push_back({bus_id, far_end->bus_id(), 1});
      } else if (type.value_or(kSwitch) >= kSwitch) {
        inventory.bonds.push_back({bus_id, std::nullopt, 1});
      }
    }
  }

  // nvmlGpuTopologyLevel_t counts in tens, from one board up to the whole system.
  Path path_to(const Gpu& other) const {
    constexpr std::array kPaths{Path::kPix, Path::kPix,  Path::kPxb,
                                Path::kPhb, Path::kNode, Path::kSys};
    const auto level = ask<unsigned>("nvmlDeviceGetTopologyCommonAncestor", other.handle);
    return level && *level / 10 < kPaths.size() ? kPaths[*level / 10] : Path::kUnknown;
  }
};

std::vector<Gpu> open_gpus(const Nvml& nvml) {
  const auto check = [](int status) {
    if (status != Nvml::kSuccess) fail(Cause::kGpu, "NVML fails with error {}", status);
  };
  check(nvml.status());
  unsigned count = 0;
  check(nvml.call("nvmlDeviceGetCount_v2", &count));
  std::vector<Gpu> gpus;
  for (unsigned index = 0; index < count; index++) {
    Nvml::Device handle = nullptr;
    const int status = nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &handle);
    if (status == kNoPermission) continue;  // another job's, which CUDA does not count either
    check(status);
    gpus.push_back({nvml, handle, static_cast<int>(gpus.size())});
  }
  return gpus;
}

std::string text_of(const Uuid& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < std::ssize(uuid); i++) {
    const bool starts_group = i <= 10 && i % 2 == 0 && i != 2;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid[i]));
  }
  return text;
}

// For use in the program's own process, where NVML's threads must not take its signals.
std::optional<Nvml> open_in_program() {
  const SignalsBlocked blocked;
  return Nvml::open();
}

}  // namespace

std::vector<Device> list_gpus(const Nvml& nvml) {
  std::vector<Device> devices;
  for (const Gpu& gpu : open_gpus(nvml)) devices.push_back(gpu.describe());
  return devices;
}

Inventory survey_gpus(const Nvml& nvml) {
  Inventory inventory;
  inventory.knows_nvlinks = true;
  const std::vector<Gpu> gpus = open_gpus(nvml);
  for (const Gpu& gpu : gpus) inventory.gpus.push_back({gpu.describe(), {}, gpu.index});
  const auto bus_id = [&](const Gpu& gpu) { return inventory.gpus[gpu.index].device.bus_id; };
  for (const Gpu& gpu : gpus) {
    gpu.add_bonds(bus_id(gpu), inventory);
    for (const Gpu& other : std::span(gpus).subspan(gpu.index + 1)) {
      const Path path = gpu.path_to(other);
      if (path != Path::kUnknown) inventory.paths[{bus_id(gpu), bus_id(other)}] = path;
    }
  }
  return inventory;
}

std::vector<int> ring_of_members(const std::vector<Uuid>& gpus) try {
  const std::optional<Nvml> nvml = open_in_program();
  if (!nvml) return {};
  const Machine machine = survey_gpus(*nvml).assemble();
  std::vector<int> devices;
  for (const Uuid& uuid : gpus) {
    const auto device = std::ranges::find(machine.devices, text_of(uuid), &Device::uuid);
    if (device == machine.devices.end()) return {};
    devices.push_back(static_cast<int>(device - machine.devices.begin()));
  }
  return best_ring(machine.links.among(devices));
} catch (const Error&) {
  return {};
}

bool have_native_atomics(const Uuid& one, const Uuid& other) {
  constexpr int kAtomics = 3;  // an nvmlGpuP2PCapsIndex_t
  const std::optional<Nvml> nvml = open_in_program();
  Nvml::Device from = nullptr;
  Nvml::Device to = nullptr;
  const auto find = [&](const Uuid& uuid, Nvml::Device& handle) {
    return nvml->call("nvmlDeviceGetHandleByUUID", text_of(uuid).c_str(), &handle) ==
           Nvml::kSuccess;
  };
  return nvml && find(one, from) && find(other, to) &&
         Gpu{*nvml, from, 0}.ask<int>("nvmlDeviceGetP2PStatus", to, kAtomics) == Nvml::kSuccess;
}

}  // namespace sundog::topo
