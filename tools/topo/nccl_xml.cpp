// The file that NCCL_TOPO_DUMP_FILE writes and NCCL_TOPO_FILE reads. Vendors' files are often only
// hints, which leave the rest for NCCL to find.
#include <fmt/core.h>

#include "topo/bandwidth.h"
#include "topo/reading.h"
#include "topo/xml_file.h"

namespace sundog::topo {
namespace {

class NcclReader {
 public:
  explicit NcclReader(const XmlFile& xml) : xml_(xml) {}

  Reading read() {
    if (xml_.root().child("cpu").empty()) {
      xml_.refuse(xml_.root(), "<system> has no <cpu>, so this is not NCCL's topology");
    }
    for (const pugi::xml_node cpu : xml_.root().children("cpu")) read_cpu(cpu);
    // A dump describes every GPU. A file of hints has no <gpu>, and so no word on NVLinks.
    inventory_.knows_nvlinks = described_gpus_ == inventory_.gpus.size() && loop_.empty();
    if (!loop_.empty()) {
      warn(
          loop_,
          "an NVLink leads back to its own GPU, so the file does not tell which GPUs NVLinks join");
    }
    if (!inventory_.unidentified.empty()) {
      warn(first_unidentified_,
           fmt::format(
               "{} of the devices lack a class, so the file does not tell which are GPUs or NICs",
               inventory_.unidentified.size()));
    }
    return {Source::kNcclXml, {}, inventory_.assemble(), warnings_};
  }

 private:
  static constexpr int kNetworkClass = 0x02;
  static constexpr int kDisplayClass = 0x03;
  static constexpr int kNvswitchClass = 0x068000;
  static constexpr int kCpuClass = 0x068001;

  // NCCL takes each <cpu> for one host bridge.
  void read_cpu(pugi::xml_node cpu) {
    Inventory::Item item;
    item.device.cpus = xml_.mask(cpu, "affinity");
    item.device.numa = parse_list(cpu.attribute("numaid").value()).value_or(Ids());
    item.place.host_bridge = cpu.offset_debug();
    item.place.numa_node = xml_.number(cpu, "numaid").value_or(-cpu.offset_debug());
    for (const pugi::xml_node pci : cpu.children("pci")) read_pci(pci, item);
    for (const pugi::xml_node nic : cpu.children("nic")) read_nic(nic, item);
  }

  void read_pci(pugi::xml_node pci, Inventory::Item item) {
    if (!pci.child("pci").empty()) {
      item.place.switches.push_back(static_cast<int>(pci.offset_debug()));
      for (const pugi::xml_node child : pci.children("pci")) read_pci(child, item);
      return;
    }
    item.device.bus_id = xml_.bus_id(pci, "busid");
    item.device.pcie_speed = pcie_speed(pci.attribute("link_speed").as_double(),
                                        xml_.number(pci, "link_width").value_or(0));
    const std::optional<int> kind = xml_.number(pci, "class");
    if (!pci.child("gpu").empty() || kind.value_or(0) >> 16 == kDisplayClass) {
      read_gpu(pci.child("gpu"), item);
    } else if (!pci.child("nic").empty() || kind.value_or(0) >> 16 == kNetworkClass) {
      item.place.slot = pci.offset_debug();
      read_nic(pci.child("nic"), item);
    } else if (!kind) {
      if (first_unidentified_.empty()) first_unidentified_ = pci;
      inventory_.unidentified.push_back(item.device);
    }
    xml_.admit(pci, inventory_);
  }

  void read_gpu(pugi::xml_node gpu, Inventory::Item item) {
    described_gpus_ += gpu.empty() ? 0 : 1;
    item.number = xml_.number(gpu, "dev");
    item.device.sm = xml_.number(gpu, "sm").value_or(0);
    for (const pugi::xml_node nvlink : gpu.children("nvlink")) {
      const std::optional<int> count = xml_.number(nvlink, "count");
      if (!count || *count > Link::kMaxNvlinks) {
        xml_.refuse(nvlink, fmt::format("<nvlink> needs a count of at most {}", Link::kMaxNvlinks));
      }
      if (xml_.number(nvlink, "tclass") == kCpuClass) {
        item.device.host_speed += *count * nvlink_speed(item.device);
        continue;
      }
      Inventory::Bond bond{item.device.bus_id, std::nullopt, *count};
      if (xml_.number(nvlink, "tclass") != kNvswitchClass) bond.to = xml_.bus_id(nvlink, "target");
      if (bond.to == bond.from && loop_.empty()) loop_ = nvlink;
      inventory_.bonds.push_back(bond);
    }
    // Grace's links to its GPU, each of so many MB/s.
    const pugi::xml_node c2c = gpu.child("c2c");
    item.device.host_speed +=
        xml_.number(c2c, "bw").value_or(0) / 1000.0 * xml_.number(c2c, "count").value_or(0);
    inventory_.gpus.push_back(item);
  }

  // Each port is a NIC, as in nvidia-smi's matrix.
  void read_nic(pugi::xml_node nic, Inventory::Item item) {
    pugi::xml_node net = nic.child("net");
    do {
      item.number = xml_.number(net, "dev");
      item.device.name = xml_.text(net, "name");
      item.device.network_speed = xml_.number(net, "speed").value_or(0) / 8000.0;  // from Mb/s
      add_port(item, xml_.number(net, "port").value_or(0));
      if (!nic.empty()) xml_.admit(nic, inventory_);
      net = net.next_sibling("net");
    } while (!net.empty());
  }

  // NCCL lists a NIC that is on no PCI bus under each CPU, so it is not known to be near any.
  void add_port(const Inventory::Item& item, int port) {
    const auto [known, is_new] = ports_.insert({{item.device.name, port}, inventory_.nics.size()});
    if (is_new || item.device.name.empty()) return inventory_.nics.push_back(item);
    Inventory::Item& first = inventory_.nics[known->second];
    if (!first.device.bus_id.empty()) return;
    if (!item.device.bus_id.empty()) {
      first = item;
    } else if (first.place.host_bridge != item.place.host_bridge) {
      first.place = {};
      first.device.cpus = first.device.numa = {};
    }
  }

  void warn(pugi::xml_node node, std::string_view text) {
    warnings_.push_back(fmt::format("{}: {}", xml_.locate(node), text));
  }

  const XmlFile& xml_;
  Inventory inventory_;
  std::map<std::pair<std::string, int>, std::size_t> ports_;  // by name and port, in inventory_
  std::size_t described_gpus_ = 0;
  pugi::xml_node loop_;
  pugi::xml_node first_unidentified_;
  std::vector<std::string> warnings_;
};

}  // namespace

Reading read_nccl_xml(const XmlFile& xml) { return NcclReader(xml).read(); }

}  // namespace sundog::topo
