// For sources that list devices and say where each is plugged in, in place of giving a matrix.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "topo/machine.h"

namespace sundog::topo {

// What lies above a device. The numbers are any that tell such parts apart.
struct PciPlace {
  std::optional<int> numa_node;
  std::optional<int> host_bridge;
  std::vector<int> switches;  // from the top down
  std::optional<int> slot;    // which the ports of one card share
};

struct Inventory {
  struct Item {
    Device device;
    PciPlace place;
    std::optional<int> number;  // the source's own for it
  };

  // NVLinks that leave a GPU, for another or else for NVSwitches. Both are named by bus id.
  struct Bond {
    std::string from;
    std::optional<std::string> to;
    int count;
  };

  std::vector<Item> gpus;
  std::vector<Item> nics;
  std::vector<Device> unidentified;
  std::vector<Bond> bonds;
  bool knows_nvlinks = false;
  // Paths that the source gives outright, by bus ids. They override those that follow from places.
  std::map<std::pair<std::string, std::string>, Path> paths;

  // Labels the devices by their own numbers if all have different ones, or else in the order of
  // their bus ids, as nvidia-smi does.
  Machine assemble() const;
};

// The one spelling of a bus id, "0000:3b:00.0".
std::string format_bus_id(unsigned domain, unsigned bus, unsigned device, unsigned function);
std::optional<std::string> parse_bus_id(std::string_view text);

}  // namespace sundog::topo
