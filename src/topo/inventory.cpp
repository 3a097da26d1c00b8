#include "topo/inventory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace sundog::topo {
namespace {

using Item = Inventory::Item;

Path path_between(const PciPlace& a, const PciPlace& b) {
  if (a.slot && a.slot == b.slot) return Path::kPix;
  if (!a.switches.empty() && !b.switches.empty() && a.switches.front() == b.switches.front()) {
    return a.switches.back() == b.switches.back() ? Path::kPix : Path::kPxb;
  }
  if (a.host_bridge && a.host_bridge == b.host_bridge) return Path::kPhb;
  if (!a.numa_node || !b.numa_node) return Path::kUnknown;
  return a.numa_node == b.numa_node ? Path::kNode : Path::kSys;
}

void label_in_order(const std::vector<Item>& items, const char* kind, Machine& machine,
                    std::vector<const PciPlace*>& places) {
  std::set<int> numbers;
  for (const Item& item : items) {
    if (item.number) numbers.insert(*item.number);
  }
  const bool is_numbered = numbers.size() == items.size();
  std::multimap<std::pair<int, std::string>, const Item*> sorted;
  for (const Item& item : items) {
    sorted.insert({{is_numbered ? item.number.value_or(0) : 0, item.device.bus_id}, &item});
  }
  int place = 0;
  for (const auto& [key, item] : sorted) {
    machine.devices.push_back(item->device);
    machine.devices.back().label = fmt::format("{}{}", kind, is_numbered ? key.first : place++);
    places.push_back(&item->place);
  }
}

// NVSwitches join all the GPUs on them, each at the rate of its own links.
void add_nvlinks(const std::vector<Inventory::Bond>& bonds, Machine& machine) {
  std::map<std::pair<std::string, std::optional<std::string>>, int> counts;
  for (const auto& [from, to, count] : bonds) {
    int& sum = counts[{from, to}];
    sum = std::min(sum + std::min(count, Link::kMaxNvlinks), Link::kMaxNvlinks);
  }
  for (int a = 0; a < machine.gpu_count; a++) {
    for (int b = 0; b < a; b++) {
      const std::string& one = machine.devices[a].bus_id;
      const std::string& other = machine.devices[b].bus_id;
      const int direct = std::max(counts[{one, other}], counts[{other, one}]);
      const int switched = std::min(counts[{one, std::nullopt}], counts[{other, std::nullopt}]);
      const int count = std::min(direct + switched, Link::kMaxNvlinks);
      if (count > 0) machine.links.set(a, b, {Path::kNvlink, count});
    }
  }
}

}  // namespace

Machine Inventory::assemble() const {
  Machine machine;
  std::vector<const PciPlace*> places;
  label_in_order(gpus, "GPU", machine, places);
  machine.gpu_count = machine.size();
  label_in_order(nics, "NIC", machine, places);
  machine.knows_nvlinks = knows_nvlinks;
  machine.unidentified = unidentified;

  machine.links = LinkMatrix(machine.size());
  for (int a = 0; a < machine.size(); a++) {
    for (int b = a + 1; b < machine.size(); b++) {
      const auto given = paths.find({machine.devices[a].bus_id, machine.devices[b].bus_id});
      machine.links.set(
          a, b, {given != paths.end() ? given->second : path_between(*places[a], *places[b])});
    }
  }
  add_nvlinks(bonds, machine);
  return machine;
}

std::string format_bus_id(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

std::optional<std::string> parse_bus_id(std::string_view text) {
  std::array<int, 4> fields{};
  std::string_view rest = text;
  for (std::size_t i = 0; i < fields.size(); i++) {
    const std::size_t end = i < 3 ? rest.find("::."[i]) : rest.size();
    const std::optional<int> field = parse_number(rest.substr(0, end), 16);
    if (!field || end == std::string_view::npos) return std::nullopt;
    fields[i] = *field;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return format_bus_id(fields[0], fields[1], fields[2], fields[3]);
}

}  // namespace sundog::topo
