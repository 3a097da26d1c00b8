#include "topo/analysis.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "topo/ring.h"

namespace sundog::topo {

std::vector<Group> groups_joined_by(const LinkMatrix& links, int count,
                                    bool (Link::*joins)() const) {
  std::vector<Group> groups;
  std::vector<bool> is_placed(count);
  for (int first = 0; first < count; first++) {
    if (is_placed[first]) continue;
    Group& group = groups.emplace_back(1, first);
    for (std::size_t member = 0; member < group.size(); member++) {
      for (int other = first + 1; other < count; other++) {
        if (is_placed[other] || !(links(group[member], other).*joins)()) continue;
        is_placed[other] = true;
        group.push_back(other);
      }
    }
    std::sort(group.begin(), group.end());
  }
  return groups;
}

std::vector<Link> links_among(const LinkMatrix& links, int rows) {
  std::set<Link> kinds;
  for (int row = 0; row < rows; row++) {
    for (int column = row + 1; column < links.size(); column++) kinds.insert(links(row, column));
  }
  return {kinds.rbegin(), kinds.rend()};
}

std::vector<Pair> gpu_pairs(const Machine& machine) {
  std::vector<Pair> pairs;
  for (int a = 0; a < machine.gpu_count; a++) {
    for (int b = a + 1; b < machine.gpu_count; b++) pairs.push_back({a, b});
  }
  return pairs;
}

bool knows_all_gpu_links(const Machine& machine) {
  return std::ranges::all_of(gpu_pairs(machine),
                             [&](Pair pair) { return machine.links(pair.a, pair.b).is_known(); });
}

std::vector<Group> nvlink_islands(const Machine& machine) {
  std::vector<Group> islands = groups_joined_by(machine.links, machine.gpu_count, &Link::is_nvlink);
  std::erase_if(islands, [](const Group& island) { return island.size() < 2; });
  return islands;
}

std::optional<Link> common_link(const Machine& machine, const Group& group) {
  const Link first = machine.links(group.front(), group.back());
  for (const int a : group) {
    for (const int b : group) {
      if (a != b && machine.links(a, b) != first) return std::nullopt;
    }
  }
  return first;
}

std::vector<Pair> slowest_pairs(const Machine& machine) {
  std::vector<Pair> pairs;
  Link slowest{Path::kSelf};
  for (const Pair pair : gpu_pairs(machine)) {
    const Link link = machine.links(pair.a, pair.b);
    if (!link.is_known() || link > slowest) continue;
    if (link < slowest) pairs.clear();
    slowest = link;
    pairs.push_back(pair);
  }
  return pairs;
}

Group nearest_nics(const Machine& machine, int gpu) {
  Group nics;
  Link nearest;
  for (int nic = machine.gpu_count; nic < machine.size(); nic++) {
    const Link link = machine.links(gpu, nic);
    if (!link.is_known() || link < nearest) continue;
    if (link > nearest) nics.clear();
    nearest = link;
    nics.push_back(nic);
  }
  return nics;
}

Group gpu_ring(const Machine& machine) {
  if (machine.gpu_count < 2 || !knows_all_gpu_links(machine)) return {};
  Group gpus(machine.gpu_count);
  std::iota(gpus.begin(), gpus.end(), 0);
  return best_ring(machine.links.among(gpus));
}

std::vector<Pair> hops_of(const Group& ring) {
  std::vector<Pair> hops(ring.size());
  for (std::size_t i = 0; i < ring.size(); i++) hops[i] = {ring[i], ring[(i + 1) % ring.size()]};
  return hops;
}

}  // namespace sundog::topo
