#include "topo/link.h"

#include <fmt/core.h>

#include <array>

#include "topo/ids.h"

namespace sundog::topo {
namespace {

struct LegendRow {
  std::string_view name;
  const char* meaning;
};

constexpr std::array<LegendRow, 9> kLegend{{
    {"?", "not stated"},
    {"SOC", "PCIe, across CPU sockets"},
    {"SYS", "PCIe, across NUMA nodes"},
    {"NODE", "PCIe, between host bridges of one NUMA node"},
    {"PHB", "PCIe, through a host bridge"},
    {"PXB", "PCIe, through several switches"},
    {"PIX", "PCIe, through at most one switch"},
    {"NV", "NVLink"},
    {"X", "the device itself"},
}};

}  // namespace

std::string Link::name() const {
  const std::string_view name = kLegend[static_cast<int>(path)].name;
  return is_nvlink() ? fmt::format("{}{}", name, nvlinks) : std::string(name);
}

std::string Link::meaning() const {
  const char* meaning = kLegend[static_cast<int>(path)].meaning;
  return is_nvlink() ? fmt::format("{} {}{}", nvlinks, meaning, nvlinks > 1 ? "s" : "") : meaning;
}

std::optional<Link> Link::take(std::string_view& text) {
  for (int row = 1; row < std::ssize(kLegend); row++) {
    if (!text.starts_with(kLegend[row].name)) continue;
    Link link{static_cast<Path>(row)};
    std::string_view rest = text.substr(kLegend[row].name.size());
    if (link.is_nvlink()) {
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
      link.nvlinks = parse_number(digits).value_or(0);
      if (link.nvlinks < 1 || link.nvlinks > kMaxNvlinks) return std::nullopt;
      rest.remove_prefix(digits.size());
    }
    text = rest;
    return link;
  }
  return std::nullopt;
}

LinkMatrix::LinkMatrix(int size) : size_(size), links_(size * size) {
  for (int device = 0; device < size; device++) set(device, device, {Path::kSelf});
}

LinkMatrix LinkMatrix::among(const std::vector<int>& devices) const {
  LinkMatrix chosen(static_cast<int>(devices.size()));
  for (int a = 0; a < chosen.size(); a++) {
    for (int b = 0; b < a; b++) chosen.set(a, b, (*this)(devices[a], devices[b]));
  }
  return chosen;
}

}  // namespace sundog::topo
