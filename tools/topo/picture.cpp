// Two panels: where the devices sit, with their NVLinks beneath; and the GPUs' rows of the matrix.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/svg.h"
#include "topo/bandwidth.h"
#include "topo/report.h"

namespace sundog::topo {
namespace {

using tools::Svg;
using enum Svg::Anchor;

constexpr const char* kNvlinkGreen = "#2d7a3e";
constexpr double kSlot = 62;  // a device's width, with its gap
constexpr double kGap = 6;
constexpr double kGpuHeight = 40;
constexpr double kNicHeight = 24;
constexpr double kCaptionHeight = 18;

const char* fill_of(Link link) {
  constexpr const char* kFills[] = {"#ffffff", "#f6c9c0", "#f6c9c0",    "#fbdfb8", "#fbf1c2",
                                    "#cfe5f7", "#9ecbef", kNvlinkGreen, "#eef1f4"};
  return kFills[static_cast<int>(link.path)];
}

// Devices that are drawn together: those below one PCIe switch, or those of a node below none.
struct Bay {
  Group gpus;
  Group nics;
  const char* caption = nullptr;

  double width() const { return std::max(gpus.size(), nics.size()) * kSlot + kGap; }
};

struct Zone {
  std::string title;
  std::string cpus;
  std::vector<Bay> bays;
};

// A matrix states no NUMA node for a NIC, but shows which GPUs share it.
const Device& locality_of(const Machine& machine, int device) {
  const Device& own = machine.devices[device];
  if (device < machine.gpu_count || own.numa.any() || own.cpus.any()) return own;
  for (int gpu = 0; gpu < machine.gpu_count; gpu++) {
    if (machine.links(device, gpu).stays_in_numa_node()) return machine.devices[gpu];
  }
  return own;
}

std::vector<Zone> zones_of(const Machine& machine) {
  std::vector<Zone> zones;
  for (const Group& group :
       groups_joined_by(machine.links, machine.size(), &Link::stays_on_switches)) {
    const Device& near = locality_of(machine, group[0]);
    const std::string cpus = near.cpus.any() ? "CPUs " + format_list(near.cpus) : "CPUs unknown";
    const std::string title = near.numa.any()   ? "NUMA node " + format_list(near.numa)
                              : near.cpus.any() ? "Host"
                                                : "Place unknown";
    auto zone = std::ranges::find_if(
        zones, [&](const Zone& one) { return one.title == title && one.cpus == cpus; });
    if (zone == zones.end()) zone = zones.insert(zone, {title, cpus, {}});

    // Two NICs alone may be the ports of one card.
    const bool is_switched = group.size() > 1 && group[0] < machine.gpu_count;
    auto bay =
        is_switched ? zone->bays.end() : std::ranges::find(zone->bays, nullptr, &Bay::caption);
    if (bay == zone->bays.end()) bay = zone->bays.insert(bay, Bay());
    if (is_switched) {
      const std::vector<Link> links =
          links_among(machine.links.among(group), static_cast<int>(group.size()));
      bay->caption = std::ranges::count(links, Link{Path::kPxb}) > 0 ? "switches" : "switch";
    }
    for (const int device : group)
      (device < machine.gpu_count ? bay->gpus : bay->nics).push_back(device);
  }
  return zones;
}

class Picture {
 public:
  explicit Picture(const Machine& machine) : machine_(machine), centres_(machine.size()) {}

  std::string draw(const Reading& reading, const Group& ring) {
    std::string title = census(machine_);
    title[0] = static_cast<char>(std::toupper(title[0]));
    svg_.text({Svg::kMargin, 40}, title, {.size = 20, .is_bold = true});
    const std::string model = machine_.gpu_count > 0 ? machine_.devices[0].name : "";
    const bool is_uniform =
        !model.empty() &&
        std::ranges::count(machine_.gpus(), model, &Device::name) == machine_.gpu_count;
    note(20, Svg::shortened((is_uniform ? model + ", " : "") + provenance(reading), 12, 900));
    if (!machine_.devices.empty()) draw_zones(svg_.bottom() + 18);
    draw_nvlinks();
    if (machine_.gpu_count > 0 && machine_.size() > 1) draw_matrix(svg_.bottom() + 40);
    if (machine_.gpu_count > 0) draw_findings(ring);
    return svg_.document(title);
  }

 private:
  void draw_findings(const Group& ring) {
    const Bandwidth bandwidth(machine_);
    const std::optional<double> round = bandwidth.lowest(hops_of(ring));
    const auto state = [&](double gap, const std::string& words) {
      svg_.text({Svg::kMargin, svg_.bottom() + gap}, words, {});
    };
    if (machine_.gpu_count > 1) state(30, ring_in_words(machine_, ring));
    state(24, fmt::format("Expected each way, at most: {}{:.0f} GB/s to the host",
                          round ? fmt::format("{:.0f} GB/s round the ring, ", *round) : "",
                          bandwidth.to_host().value_or(0)));
    for (const std::string& assumption : bandwidth.assumptions()) note(17, assumption);
  }

  void note(double gap, std::string_view words) {
    svg_.text({Svg::kMargin, svg_.bottom() + gap}, words, {.colour = Svg::kFaintInk});
  }

  void draw_zones(double top) {
    const std::vector<Zone> zones = zones_of(machine_);
    bool has_captions = false;
    for (const Zone& zone : zones) {
      for (const Bay& bay : zone.bays) has_captions |= bay.caption != nullptr;
    }
    const double nics_height = machine_.nics().empty() ? 0 : kNicHeight + kGap;
    const double bay_top = top + 44;
    nic_top_ = bay_top + (has_captions ? kCaptionHeight : kGap);
    gpu_top_ = nic_top_ + nics_height;
    const double bay_bottom = gpu_top_ + (machine_.gpu_count > 0 ? kGpuHeight + kGap : 0);
    zone_bottom_ = bay_bottom + kGap;

    double left = Svg::kMargin;
    for (const Zone& zone : zones) {
      double bays_width = kGap;
      for (const Bay& bay : zone.bays) bays_width += bay.width() + kGap;
      const double width = std::max({bays_width, Svg::width_of(zone.title, 14.5) + 24,
                                     std::min(Svg::width_of(zone.cpus, 11), 200.0) + 24});
      svg_.box({left, top}, width, zone_bottom_ - top, "#f3f5f7", "#cbd2d9", 8);
      svg_.text({left + 12, top + 20}, zone.title, {.size = 13, .is_bold = true});
      svg_.text({left + 12, top + 36}, Svg::shortened(zone.cpus, 11, width - 23),
                {.size = 11, .colour = Svg::kFaintInk});
      double x = left + (width - bays_width) / 2 + kGap;
      for (const Bay& bay : zone.bays) {
        draw_bay(bay, {x, bay_top}, bay_bottom - bay_top);
        x += bay.width() + kGap;
      }
      left += width + 12;
    }
  }

  void draw_bay(const Bay& bay, Svg::Point corner, double height) {
    const double middle = corner.x + bay.width() / 2;
    if (bay.caption != nullptr) {
      svg_.box(corner, bay.width(), height, fill_of({Path::kPxb}), "#7fb2dd", 6);
      const std::string caption = fmt::format("PCIe {}", bay.caption);
      svg_.text({middle, corner.y + 13}, bay.width() > 2 * kSlot ? caption : bay.caption,
                {10, kMiddle, "#23527c"});
    }
    for (const Group* row : {&bay.gpus, &bay.nics}) {
      double x = middle - (static_cast<double>(row->size()) - 1) * kSlot / 2;
      for (const int device : *row) {
        draw_device(device, centres_[device] = x);
        x += kSlot;
      }
    }
  }

  void draw_device(int device, double centre) {
    constexpr double kWidth = kSlot - kGap;
    const std::string& label = machine_.devices[device].label;
    if (device < machine_.gpu_count) {
      svg_.box({centre - kWidth / 2, gpu_top_}, kWidth, kGpuHeight, "#323f4b", "none", 5);
      svg_.text({centre, gpu_top_ + 25}, Svg::shortened(label, 13, kWidth),
                {13, kMiddle, "white", true});
    } else {
      svg_.box({centre - kWidth / 2, nic_top_}, kWidth, kNicHeight, "white", "#7b8794", 5);
      svg_.text({centre, nic_top_ + 16}, Svg::shortened(label, 11, kWidth), {11, kMiddle});
    }
  }

  // An island whose pairs are all alike is one bar. Otherwise each pair has its arc.
  void draw_nvlinks() {
    const double foot = gpu_top_ + kGpuHeight;
    std::vector<double> rights;  // of the bars on each level
    for (Group island : nvlink_islands(machine_)) {
      std::ranges::sort(island, {}, [&](int gpu) { return centres_[gpu]; });
      const std::optional<Link> link = common_link(machine_, island);
      if (!link) {
        draw_arcs(island, foot);
        continue;
      }
      const double left = centres_[island.front()] - 24;
      const double right = centres_[island.back()] + 24;
      auto level = std::ranges::find_if(rights, [&](double taken) { return taken < left; });
      if (level == rights.end()) level = rights.insert(level, 0);
      *level = right;
      const double top = zone_bottom_ + 14 + 32.0 * (level - rights.begin());
      for (const int gpu : island)
        svg_.line({{centres_[gpu], foot}, {centres_[gpu], top}}, kNvlinkGreen, 4);
      svg_.box({left, top}, right - left, 24, kNvlinkGreen, "none", 6);
      svg_.text({(left + right) / 2, top + 16},
                link->meaning() + (island.size() > 3 ? " between every two" : ""),
                {12, kMiddle, "white", true});
    }
  }

  void draw_arcs(const Group& island, double foot) {
    for (std::size_t a = 0; a < island.size(); a++) {
      for (std::size_t b = a + 1; b < island.size(); b++) {
        const Link link = machine_.links(island[a], island[b]);
        if (!link.is_nvlink()) continue;
        // Wider arcs start farther out, so that those of one GPU never cross.
        const double inset = 24 / std::sqrt(b - a) - 3;
        const double from = centres_[island[a]] + inset;
        const double to = centres_[island[b]] - inset;
        svg_.arc({from, foot}, {to, foot}, 6 + 4.5 * std::sqrt(to - from), kNvlinkGreen,
                 island.size() > 8 ? 1 : std::min(1.6 * link.nvlinks, 5.0));
      }
    }
  }

  void draw_cell(Svg::Point corner, double width, Link link) {
    svg_.box({corner.x + 1, corner.y + 1}, width - 2, 22, fill_of(link),
             link.is_known() ? "none" : "#e4e7eb", 3);
    if (link.path == Path::kSelf) return;
    svg_.text({corner.x + width / 2, corner.y + 16}, link.name(),
              {11, kMiddle, link.is_nvlink() ? "white" : Svg::kInk});
  }

  void draw_matrix(double top) {
    constexpr double kWidth = 46;
    const auto left_of = [&](int column) {
      return Svg::kMargin + 50 + column * kWidth + (column < machine_.gpu_count ? 0 : 8);
    };
    for (int column = 0; column < machine_.size(); column++) {
      const std::string label = Svg::shortened(machine_.devices[column].label, 10, kWidth);
      svg_.text({left_of(column) + kWidth / 2, top - 6}, label, {10, kMiddle, Svg::kInk, true});
      if (column < machine_.gpu_count) {
        svg_.text({left_of(0) - 6, top + 24.0 * column + 16}, label, {10, kEnd, Svg::kInk, true});
      }
      for (int row = 0; row < machine_.gpu_count; row++) {
        draw_cell({left_of(column), top + 24.0 * row}, kWidth, machine_.links(row, column));
      }
    }

    const double right = std::max(svg_.right(), 420.0);
    Svg::Point at{left_of(0), svg_.bottom() + 16};
    for (const Link link : links_among(machine_.links, machine_.gpu_count)) {
      const double width = kWidth + 16 + Svg::width_of(link.meaning(), 11);
      if (at.x > left_of(0) && at.x + width > right) at = {left_of(0), at.y + 26};
      draw_cell(at, kWidth, link);
      svg_.text({at.x + kWidth + 6, at.y + 16}, link.meaning(), {.size = 11});
      at.x += width;
    }
  }

  const Machine& machine_;
  Svg svg_;
  std::vector<double> centres_;  // of the devices, from the left
  double nic_top_ = 0;
  double gpu_top_ = 0;
  double zone_bottom_ = 0;
};

}  // namespace

std::string as_svg(const Reading& reading, const Group& ring) {
  return Picture(reading.machine).draw(reading, ring);
}

}  // namespace sundog::topo
