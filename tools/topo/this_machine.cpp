#include <hwloc.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "topo/discovery.h"
#include "topo/reading.h"
#include "topo/survey.h"
#include "topo/xml_file.h"

namespace sundog::topo {
namespace {

// By way of XML, so that one reader serves this machine and the files of others.
Inventory ask_hwloc() {
  const Hwloc topology = discover(/*with_devices=*/true);
  char* buffer = nullptr;
  int length = 0;
  if (!topology || hwloc_topology_export_xmlbuffer(topology.get(), &buffer, &length, 0) != 0) {
    fail(Cause::kSystem, "hwloc cannot read this machine; see what `lstopo` says");
  }
  const std::string text = buffer;
  hwloc_free_xmlbuffer(topology.get(), buffer);
  const tools::TextFile file("hwloc's account of this machine", text);
  return read_hwloc_xml(XmlFile(file, XmlFile::find_root(file, {"topology"}).value_or(0)));
}

// NVML knows the GPUs that may be used, and their links. hwloc knows where they and the NICs sit.
Inventory combine(Inventory by_nvml, const Inventory& by_hwloc) {
  by_nvml.nics = by_hwloc.nics;
  for (Inventory::Item& gpu : by_nvml.gpus) {
    gpu.device.name = tools::printable(gpu.device.name);
    for (const Inventory::Item& twin : by_hwloc.gpus) {
      if (twin.device.bus_id != gpu.device.bus_id) continue;
      gpu.place = twin.place;
      if (gpu.device.cpus.none()) gpu.device.cpus = twin.device.cpus;
      if (gpu.device.numa.none()) gpu.device.numa = twin.device.numa;
    }
  }
  return by_nvml;
}

}  // namespace

Reading read_this_machine(bool asks_nvml) {
  Reading reading;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  reading.origin = tools::printable(host.data());

  Inventory inventory = ask_hwloc();
  try {
    if (const auto nvml = asks_nvml ? Nvml::open() : std::nullopt) {
      inventory = combine(survey_gpus(*nvml), inventory);
    } else if (asks_nvml && !inventory.gpus.empty()) {
      fail(Cause::kGpu, "NVML is not installed");
    }
  } catch (const Error& error) {
    reading.warnings.push_back(
        fmt::format("{}, so only PCIe is shown; `sundog doctor` can say more", error.what()));
  }
  reading.machine = inventory.assemble();
  return reading;
}

}  // namespace sundog::topo
