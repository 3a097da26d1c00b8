#include <fmt/core.h>

#include <algorithm>

#include "topo/bandwidth.h"
#include "topo/report.h"
#include "topo/ring.h"

namespace sundog::topo {
namespace {

using Table = std::vector<std::vector<std::string>>;

std::string aligned(const Table& table, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); i++) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    text += indent;
    for (std::size_t i = 0; i < row.size(); i++)
      text += fmt::format("{:{}}", row[i], widths[i] + 2);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string counted(std::size_t count, const char* noun) {
  return count == 0 ? fmt::format("no {}", noun)
                    : fmt::format("{} {}{}", count, noun, count > 1 ? "s" : "");
}

std::string labels_of(const Machine& machine, const Group& group, const char* separator) {
  std::string text;
  for (const int device : group) {
    text.append(text.empty() ? "" : separator).append(machine.devices[device].label);
  }
  return text;
}

std::string list_or_unknown(const Ids& ids) { return ids.any() ? format_list(ids) : "unknown"; }

std::string matrix_section(const Machine& machine) {
  Table table(1, {""});
  for (int row = 0; row < machine.size(); row++) {
    table[0].push_back(machine.devices[row].label);
    table.push_back({machine.devices[row].label});
    for (int column = 0; column < machine.size(); column++) {
      table.back().push_back(machine.links(row, column).name());
    }
  }
  Table legend;
  for (const Link link : links_among(machine.links, machine.size())) {
    legend.push_back({link.name(), link.meaning()});
  }
  return aligned(table, "") + (legend.empty() ? "" : "\n") + aligned(legend, "  ");
}

std::string islands_section(const Machine& machine) {
  const std::vector<Group> islands = nvlink_islands(machine);
  const bool is_sure = machine.knows_nvlinks && knows_all_gpu_links(machine);
  if (islands.empty()) {
    return is_sure
               ? "NVLink islands: none. All GPUs talk over PCIe.\n"
               : "NVLink islands: unknown. The source does not say whether there are NVLinks.\n";
  }
  std::string text = fmt::format("NVLink islands: {}{}\n", islands.size(),
                                 is_sure ? "" : ", by the links that are stated");
  std::size_t joined = 0;
  for (const Group& island : islands) {
    const std::optional<Link> link = common_link(machine, island);
    text += fmt::format("  {}: {}\n", labels_of(machine, island, " "),
                        link ? link->meaning() + (island.size() > 2 ? " between every two" : "")
                        : is_sure ? "the links differ from pair to pair"
                                  : "not every link is stated");
    joined += island.size();
  }
  if (is_sure && joined < machine.gpus().size()) {
    text += fmt::format("  {} on none\n", counted(machine.gpus().size() - joined, "GPU"));
  }
  return text;
}

std::string slowest_section(const Machine& machine) {
  const std::vector<Pair> pairs = slowest_pairs(machine);
  if (pairs.empty()) return "Slowest link: unknown\n";
  const Link link = machine.links(pairs[0].a, pairs[0].b);
  const std::string where =
      pairs.size() > 1 && pairs.size() == gpu_pairs(machine).size()
          ? "every two GPUs"
          : labels_of(machine, {pairs[0].a, pairs[0].b}, " and ") +
                (pairs.size() > 1 ? " and in " + counted(pairs.size() - 1, "other pair") : "");
  const char* among = !knows_all_gpu_links(machine) ? " that is stated"
                      : !machine.knows_nvlinks      ? " over PCIe"
                                                    : "";
  return fmt::format("Slowest link{}: {} ({}), between {}\n", among, link.name(), link.meaning(),
                     where);
}

std::string nearest_section(const Machine& machine) {
  Table table{{"GPU", "Nearest NICs", "Nearest CPUs", "NUMA node", ""}};
  for (int gpu = 0; gpu < machine.gpu_count; gpu++) {
    const Device& device = machine.devices[gpu];
    const Group nics = nearest_nics(machine, gpu);
    const std::string nearest = !nics.empty()
                                    ? fmt::format("{} ({})", labels_of(machine, nics, " "),
                                                  machine.links(gpu, nics[0]).name())
                                : machine.nics().empty() ? "none listed"
                                                         : "unknown";
    table.push_back(
        {device.label, nearest, list_or_unknown(device.cpus), list_or_unknown(device.numa),
         device.bus_id + (device.name.empty() || device.bus_id.empty() ? "" : "  ") + device.name});
  }
  return aligned(table, "");
}

// Only if it says more than the matrix.
std::string nics_section(const Machine& machine) {
  Table table;
  for (const Device& nic : machine.nics()) {
    if (nic.bus_id.empty() && (nic.name.empty() || nic.name == nic.label)) continue;
    table.push_back({nic.label});
    for (const std::string& fact :
         {nic.name, nic.bus_id,
          nic.network_speed > 0 ? fmt::format("{:g} Gb/s", nic.network_speed * 8) : ""}) {
      if (!fact.empty()) table.back().push_back(fact);
    }
  }
  return aligned(table, "");
}

std::string unidentified_section(const Machine& machine) {
  Table table;
  for (const Device& device : machine.unidentified) {
    table.push_back({device.bus_id, "NUMA node " + list_or_unknown(device.numa)});
  }
  return table.empty() ? "" : "Devices of unknown kind:\n" + aligned(table, "  ");
}

std::string bandwidth_section(const Machine& machine, const Group& ring) {
  const Bandwidth bandwidth(machine);
  Table table;
  const auto add = [&](const char* what, std::optional<double> speed, const char* remark = "") {
    if (speed) table.push_back({what, fmt::format("{:6.1f} GB/s", *speed), remark});
  };
  add("fastest two GPUs", bandwidth.highest(gpu_pairs(machine)));
  add("slowest two GPUs", bandwidth.lowest(gpu_pairs(machine)));
  add("round the ring", bandwidth.lowest(hops_of(ring)),
      "the bus bandwidth of an allreduce on one ring");
  add("GPU to host", bandwidth.to_host());
  std::string text =
      "Expected bandwidth each way, at most:\n" + aligned(table, "  ") + "Assumptions:\n";
  for (const std::string& assumption : bandwidth.assumptions())
    text += fmt::format("  {}\n", assumption);
  return text;
}

}  // namespace

std::string census(const Machine& machine) {
  std::string known = fmt::format("{} and {}", counted(machine.gpus().size(), "GPU"),
                                  counted(machine.nics().size(), "NIC"));
  if (machine.unidentified.empty()) return known;
  return fmt::format("{} of unknown kind{}", counted(machine.unidentified.size(), "device"),
                     machine.devices.empty() ? "" : ", " + known);
}

std::string provenance(const Reading& reading) {
  constexpr const char* kPhrases[] = {"on", "from nvidia-smi's matrix in", "from NCCL's XML in",
                                      "from hwloc's XML in"};
  return fmt::format("{} {}", kPhrases[static_cast<int>(reading.source)], reading.origin);
}

std::string ring_in_words(const Machine& machine, const Group& ring) {
  if (ring.empty()) return "Best ring: unknown, as some links are not stated";
  Link slowest{Path::kSelf};
  for (const Pair hop : hops_of(ring)) slowest = std::min(slowest, machine.links(hop.a, hop.b));
  return fmt::format("{} ring{}: {} and back, with no hop slower than {}",
                     ring.size() <= kLargestExactRing ? "Best" : "A good",
                     machine.knows_nvlinks ? "" : " over PCIe", labels_of(machine, ring, " "),
                     slowest.name());
}

std::string as_text(const Reading& reading, const Group& ring) {
  const Machine& machine = reading.machine;
  std::string text = fmt::format("Found {} {}.\n", census(machine), provenance(reading));
  const auto add = [&](const std::string& section) {
    text += section.empty() ? "" : "\n" + section;
  };
  if (machine.size() > 1 || machine.gpu_count > 0) add(matrix_section(machine));
  if (machine.gpu_count > 1) {
    add(islands_section(machine) + slowest_section(machine) + ring_in_words(machine, ring) + "\n");
  }
  if (machine.gpu_count > 0) add(nearest_section(machine));
  add(nics_section(machine));
  add(unidentified_section(machine));
  if (machine.gpu_count > 0) add(bandwidth_section(machine, ring));
  return text;
}

}  // namespace sundog::topo
