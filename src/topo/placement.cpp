#include "topo/placement.h"

#include <algorithm>

namespace sundog::topo {

std::vector<Device> visible_gpus(std::span<const Device> gpus,
                                 std::optional<std::string_view> selection, bool is_bus_order) {
  const bool knows_numbers = is_bus_order || std::ranges::all_of(gpus, [&](const Device& gpu) {
                               return gpu.name == gpus[0].name;
                             });
  std::vector<Device> visible;
  if (!selection && knows_numbers) visible.assign(gpus.begin(), gpus.end());

  // CUDA reads the list up to its first bad entry.
  for (std::string_view rest = selection.value_or(""); !rest.empty();) {
    std::string entry(rest.substr(0, rest.find(',')));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    std::erase(entry, ' ');
    auto gpu = gpus.end();
    if (const std::optional<int> number = parse_number(entry)) {
      if (!knows_numbers) return {};
      gpu = gpus.begin() + std::min<std::size_t>(*number, gpus.size());
    } else if (entry.starts_with("GPU-")) {
      gpu = std::ranges::find_if(gpus,
                                 [&](const Device& one) { return one.uuid.starts_with(entry); });
    }
    if (gpu == gpus.end()) break;
    visible.push_back(*gpu);
  }
  return visible;
}

std::vector<Ids> share_cores(const std::vector<Ids>& cores, const std::vector<Ids>& wishes) {
  std::vector<Ids> shares(wishes.size());
  Ids given;
  for (std::size_t first = 0; first < wishes.size(); first++) {
    if (shares[first].any()) continue;
    std::vector<Ids*> claims;
    for (std::size_t pe = first; pe < wishes.size(); pe++) {
      if (wishes[pe] == wishes[first]) claims.push_back(&shares[pe]);
    }
    std::vector<const Ids*> offered;
    for (const Ids& core : cores) {
      if ((core & wishes[first]).none()) continue;
      if ((core & given).any()) return {};
      given |= core;
      offered.push_back(&core);
    }
    if (offered.size() < claims.size()) return {};
    for (std::size_t i = 0; i < claims.size(); i++) {
      const std::size_t end = (i + 1) * offered.size() / claims.size();
      for (std::size_t core = i * offered.size() / claims.size(); core < end; core++) {
        *claims[i] |= *offered[core];
      }
    }
  }
  return shares;
}

}  // namespace sundog::topo
