#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace sundog::topo {

// CPUs or NUMA nodes, by the system's numbers. Linux has no more than this many.
using Ids = std::bitset<8192>;

// "0-19,40-59", in rising order.
std::optional<Ids> parse_list(std::string_view text);

// "000000ff,ffff0000": words of 32 bits, the highest first. hwloc puts 0x before each, and leaves
// out those that are zero.
std::optional<Ids> parse_mask(std::string_view text);

std::string format_list(const Ids& ids);

}  // namespace sundog::topo
