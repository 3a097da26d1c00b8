// What follows from a machine's links. Devices are named by their places in Machine::devices.
#pragma once

#include <optional>
#include <vector>

#include "topo/machine.h"

namespace sundog::topo {

struct Pair {
  int a;
  int b;
};

using Group = std::vector<int>;

// The first `count` devices, divided into the groups that chains of such links join.
std::vector<Group> groups_joined_by(const LinkMatrix& links, int count,
                                    bool (Link::*joins)() const);

// The kinds of link between different devices in the first `rows` rows, the best first.
std::vector<Link> links_among(const LinkMatrix& links, int rows);

std::vector<Pair> gpu_pairs(const Machine& machine);
bool knows_all_gpu_links(const Machine& machine);

// Groups of two GPUs or more that reach each other over NVLinks, directly or not.
std::vector<Group> nvlink_islands(const Machine& machine);

// The link that every pair of the group has, if they all have the same.
std::optional<Link> common_link(const Machine& machine, const Group& group);

// The pairs of GPUs whose link is the worst that is known.
std::vector<Pair> slowest_pairs(const Machine& machine);

// The NICs whose link to the GPU is the best that is known.
Group nearest_nics(const Machine& machine, int gpu);

// Empty with fewer than two GPUs, or if a link between GPUs is unknown.
Group gpu_ring(const Machine& machine);
std::vector<Pair> hops_of(const Group& ring);

}  // namespace sundog::topo
