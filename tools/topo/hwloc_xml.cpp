// What `lstopo FILE.xml` writes, in versions 1 to 3. hwloc's own loader refuses versions newer than
// itself, and trusts its input.
#include <fmt/core.h>

#include <cmath>
#include <set>

#include "common/shell.h"
#include "topo/bandwidth.h"
#include "topo/reading.h"
#include "topo/xml_file.h"

namespace sundog::topo {
namespace {

std::string_view value_of(pugi::xml_node node, const char* attribute) {
  return node.attribute(attribute).value();
}

// The words of all the children that have this name.
std::vector<std::string> words_in(pugi::xml_node parent, const char* name) {
  std::vector<std::string> words;
  for (const pugi::xml_node child : parent.children(name)) {
    tools::append(words, words_of(child.child_value()));
  }
  return words;
}

class HwlocReader {
 public:
  explicit HwlocReader(const XmlFile& xml) : xml_(xml) {}

  Inventory read() {
    const pugi::xml_node machine = xml_.root().child("object");
    if (machine.empty()) {
      xml_.refuse(xml_.root(), "<topology> has no <object>, so this is not hwloc's XML");
    }
    read_object(machine, {}, 0, false);
    // As in nvidia-smi's matrix, NICs that can do RDMA leave no room for the others.
    if (!rdma_nics_.empty()) {
      std::erase_if(inventory_.nics, [&](const Inventory::Item& nic) {
        return !rdma_nics_.contains(nic.device.bus_id);
      });
    }
    for (const pugi::xml_node table : xml_.root().children()) {
      if (value_of(table, "name") == "NVLinkBandwidth" && !inventory_.knows_nvlinks) {
        read_nvlinks(table);
      }
    }
    return inventory_;
  }

 private:
  // `item` has what the objects above say. `bridges` counts those below the host bridge, and
  // `is_placed` is for what hangs from less than the whole machine.
  void read_object(pugi::xml_node object, Inventory::Item item, int bridges, bool is_placed) {
    const std::string_view type = value_of(object, "type");
    const int identity = static_cast<int>(object.offset_debug());
    if (type == "PCIDev") return read_device(object, item, is_placed);
    if (type == "Bridge" && value_of(object, "bridge_type").starts_with('0')) {
      item.place.host_bridge = identity;
    } else if (type == "Bridge") {
      // After the root port, each switch is two bridges: its port upwards, and one downwards.
      if (bridges++ % 2 == 1) item.place.switches.push_back(identity);
      item.place.slot = identity;
    } else if (!object.attribute("cpuset").empty()) {
      item.device.cpus = xml_.mask(object, "cpuset");
      item.device.numa = xml_.mask(object, "nodeset");
      is_placed = type != "Machine";
    }
    for (const pugi::xml_node child : object.children("object")) {
      read_object(child, item, bridges, is_placed);
    }
  }

  static int first_of(const Ids& ids) {
    for (std::size_t id = 0; id < ids.size(); id++) {
      if (ids[id]) return static_cast<int>(id);
    }
    return 0;
  }

  void read_device(pugi::xml_node object, Inventory::Item item, bool is_placed) {
    const std::string_view type = value_of(object, "pci_type");  // "0302 [10de:1db8] ..."
    const bool is_gpu = type.starts_with("03") && type.substr(2).find(" [10de:") == 2;
    // Older InfiniBand cards have the class of a serial bus.
    if (!is_gpu && !type.starts_with("02") && !type.starts_with("0c06")) return;
    item.device.bus_id = xml_.bus_id(object, "pci_busid");
    // What hangs from a machine of several nodes is on one of them, but hwloc has not learnt which.
    if (is_placed || item.device.numa.count() < 2)
      item.place.numa_node = first_of(item.device.numa);
    const double speed = object.attribute("pci_link_speed").as_double();
    if (speed > 0 && speed < 1e4) item.device.pcie_speed = speed;
    is_gpu ? read_gpu(object, item) : read_nic(object, item);
    xml_.admit(object, inventory_);
  }

  void read_gpu(pugi::xml_node object, Inventory::Item item) {
    for (const pugi::xml_node os_device : object.children("object")) {
      const std::string_view name = value_of(os_device, "name");
      if (name.starts_with("nvml")) item.number = parse_number(name.substr(4));
      const pugi::xml_node model = os_device.find_child_by_attribute("info", "name", "GPUModel");
      if (!model.empty()) item.device.name = xml_.text(model, "value");
      gpus_by_index_[std::string(value_of(os_device, "gp_index"))] = inventory_.gpus.size();
    }
    inventory_.gpus.push_back(item);
  }

  void read_nic(pugi::xml_node object, Inventory::Item item) {
    // The types were numbers, and became bits in version 3.
    const bool has_bits = xml_.root().attribute("version").as_int() >= 3;
    for (const pugi::xml_node os_device : object.children("object")) {
      const int type = xml_.number(os_device, "osdev_type").value_or(0);
      const bool is_rdma = has_bits ? (type & 32) != 0 : type == 3;
      if (is_rdma) rdma_nics_.insert(item.device.bus_id);
      if (is_rdma || item.device.name.empty()) item.device.name = xml_.text(os_device, "name");
    }
    inventory_.nics.push_back(item);
  }

  // A square table of MB/s, between GPUs, NVSwitches (which are PCI devices) and CPUs.
  void read_nvlinks(pugi::xml_node table) {
    const std::vector<std::string> ends = words_in(table, "indexes");  // "OSDev:802", or "802"
    const std::vector<std::string> speeds = words_in(table, "u64values");
    if (speeds.size() != ends.size() * ends.size()) {
      xml_.refuse(table,
                  fmt::format("NVLinkBandwidth has {} values for {} objects; export it again",
                              speeds.size(), ends.size()));
    }
    std::vector<Device*> gpus;
    for (const std::string& end : ends) {
      const auto gpu = gpus_by_index_.find(end.substr(end.find(':') + 1));
      gpus.push_back(gpu == gpus_by_index_.end() ? nullptr : &inventory_.gpus[gpu->second].device);
    }
    for (std::size_t cell = 0; cell < speeds.size(); cell++) {
      Device* from = gpus[cell / ends.size()];
      const Device* to = gpus[cell % ends.size()];
      const std::string& end = ends[cell % ends.size()];
      const bool is_to_cpu = end.starts_with("Package:");
      if (from == nullptr || from == to) continue;
      if (to == nullptr && !is_to_cpu && !end.starts_with("PCIDev:")) continue;
      const std::optional<int> speed = parse_number(speeds[cell]);
      if (!speed)
        xml_.refuse(table, "NVLinkBandwidth has a value that is no speed; export it again");
      if (is_to_cpu) from->host_speed += *speed / 1000.0;
      if (is_to_cpu || *speed == 0) continue;
      // The table does not count links. hwloc takes one for 25 GB/s unless it knows better.
      if (nvlink_speed(*from) == 0) from->nvlink_speed = 25;
      const auto count = static_cast<int>(std::ceil(*speed / 1000.0 / nvlink_speed(*from)));
      inventory_.bonds.push_back(
          {from->bus_id, to != nullptr ? std::optional(to->bus_id) : std::nullopt, count});
    }
    inventory_.knows_nvlinks = true;
  }

  const XmlFile& xml_;
  Inventory inventory_;
  std::map<std::string, std::size_t> gpus_by_index_;  // hwloc's gp_index, to a place in inventory_
  std::set<std::string> rdma_nics_;
};

}  // namespace

Inventory read_hwloc_xml(const XmlFile& xml) { return HwlocReader(xml).read(); }

}  // namespace sundog::topo
