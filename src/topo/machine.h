#pragma once

#include <span>
#include <string>
#include <vector>

#include "topo/ids.h"
#include "topo/link.h"

namespace sundog::topo {

// A GPU or a NIC. Whatever its source does not state is empty or zero.
struct Device {
  std::string label;   // its name in the matrix: "GPU0"
  std::string name;    // a GPU's model, or a NIC's name in the system
  std::string bus_id;  // "0000:3b:00.0"
  std::string uuid;    // "GPU-..."
  Ids cpus;            // those nearest to it
  Ids numa;
  int sm = 0;  // compute capability 9.0 is 90

  // In GB/s each way.
  double pcie_speed = 0;
  double nvlink_speed = 0;  // of one link
  double host_speed = 0;    // of all the NVLinks between a GPU and its CPU
  double network_speed = 0;
};

// One machine, whichever source described it.
struct Machine {
  static constexpr int kMaxDevices = 256;

  std::vector<Device> devices;  // the GPUs, then the NICs
  int gpu_count = 0;
  LinkMatrix links;  // by place in `devices`

  // If not, the links between GPUs are their paths over PCIe, and NVLinks may exist besides.
  bool knows_nvlinks = true;
  std::vector<Device> unidentified;  // which may be GPUs or NICs

  int size() const { return static_cast<int>(devices.size()); }
  std::span<const Device> gpus() const { return std::span(devices).first(gpu_count); }
  std::span<const Device> nics() const { return std::span(devices).subspan(gpu_count); }
};

}  // namespace sundog::topo
