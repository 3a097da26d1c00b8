#include "common/json.h"

#include <cmath>

#include "topo/bandwidth.h"
#include "topo/report.h"

namespace sundog::topo {
namespace {

using tools::Json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json speed_or_null(std::optional<double> speed) {
  return speed > 0.0 ? Json(std::round(speed.value_or(0) * 100) / 100) : Json();
}

Json labels_json(const Machine& machine, const Group& group) {
  Json labels = Json::array();
  for (const int device : group) labels.push(machine.devices[device].label);
  return labels;
}

Json device_json(const Device& device) {
  return Json::object({{"label", text_or_null(device.label)},
                       {"name", text_or_null(device.name)},
                       {"bus_id", text_or_null(device.bus_id)},
                       {"cpus", text_or_null(format_list(device.cpus))},
                       {"numa", text_or_null(format_list(device.numa))},
                       {"pcie_gb_per_s", speed_or_null(device.pcie_speed)}});
}

Json link_json(const Machine& machine, Pair pair) {
  const Link link = machine.links(pair.a, pair.b);
  return Json::object({{"a", machine.devices[pair.a].label},
                       {"b", machine.devices[pair.b].label},
                       {"type", link.is_known() ? link.name() : "unknown"}});
}

void add_devices(const Machine& machine, Json& report) {
  Json gpus = Json::array();
  for (int gpu = 0; gpu < machine.gpu_count; gpu++) {
    gpus.push(device_json(machine.devices[gpu])
                  .set("nearest_nics", labels_json(machine, nearest_nics(machine, gpu))));
  }
  Json nics = Json::array();
  for (const Device& nic : machine.nics()) {
    nics.push(device_json(nic).set("network_gb_per_s", speed_or_null(nic.network_speed)));
  }
  Json unidentified = Json::array();
  for (const Device& device : machine.unidentified) unidentified.push(device_json(device));
  report.set("gpus", gpus).set("nics", nics).set("unidentified", unidentified);
}

void add_links(const Machine& machine, Json& report) {
  Json links = Json::array();
  Json nic_links = Json::array();
  for (int a = 0; a < machine.size(); a++) {
    for (int b = a + 1; b < machine.size(); b++) {
      (a < machine.gpu_count ? links : nic_links).push(link_json(machine, {a, b}));
    }
  }
  report.set("links", links).set("nic_links", nic_links);
}

}  // namespace

std::string as_json(const Reading& reading, const Group& ring) {
  constexpr const char* kSources[] = {"machine", "nvidia-smi", "nccl", "hwloc"};
  const Machine& machine = reading.machine;
  Json report = Json::object({{"source", kSources[static_cast<int>(reading.source)]}});
  add_devices(machine, report);
  add_links(machine, report);

  Json islands = Json::array();
  for (const Group& island : nvlink_islands(machine)) islands.push(labels_json(machine, island));
  const std::vector<Pair> slowest = slowest_pairs(machine);
  const Bandwidth bandwidth(machine);
  return report
      .set("nvlinks_known",
           machine.knows_nvlinks && machine.unidentified.empty() && knows_all_gpu_links(machine))
      .set("islands", islands)
      .set("slowest_link", slowest.empty() ? Json() : link_json(machine, slowest[0]))
      .set("ring", ring.empty() ? Json() : labels_json(machine, ring))
      .set("bandwidth",
           Json::object({{"fastest_gb_per_s", speed_or_null(bandwidth.highest(gpu_pairs(machine)))},
                         {"slowest_gb_per_s", speed_or_null(bandwidth.lowest(gpu_pairs(machine)))},
                         {"ring_gb_per_s", speed_or_null(bandwidth.lowest(hops_of(ring)))},
                         {"host_gb_per_s", speed_or_null(bandwidth.to_host())},
                         {"assumptions", bandwidth.assumptions()}}))
      .text();
}

}  // namespace sundog::topo
