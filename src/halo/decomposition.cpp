#include "halo/decomposition.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>

#include "base/error.h"
#include "sundog/halo/view.h"

namespace sundog::halo {
namespace {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

// As in "4 x 2 x 1".
template <class Of>
std::string along_axes(const Grid& grid, Of of) {
  std::vector<std::string> values;
  for (const Grid::Axis& axis : std::span(grid.axes).last(grid.dims))
    values.push_back(fmt::format("{}", of(axis)));
  return fmt::format("{}", fmt::join(values, " x "));
}

// Ghost cells come from the next block alone, so that must have as many.
std::int64_t least_block(const Grid::Axis& axis, int pes) {
  return pes > 1 || axis.is_periodic ? std::max({1, axis.widths[0], axis.widths[1]}) : 1;
}

}  // namespace

std::vector<std::string> Grid::describe() const {
  return {
      along_axes(*this, [](const Axis& axis) { return axis.cells; }) + " cells",
      along_axes(*this, [](const Axis& axis) { return axis.pes; }) + " PEs",
      "blocks of " + along_axes(*this, [](const Axis& axis) { return axis.blocks; }),
      "widths of " + along_axes(*this, [](const Axis& axis) { return axis.widths; }),
      "a periodicity of " + along_axes(*this, [](const Axis& axis) { return axis.is_periodic; }),
      has_corners ? "corners" : "no corners",
      fmt::format("elements of {} bytes", element_bytes),
      fmt::format("{} fields", fields)};
}

Decomposition::Decomposition(Grid grid, int pes) : grid_(std::move(grid)) {
  check_values();
  choose_pes(pes);
  for (int axis = 0; axis < kAxes; axis++) divide(axis);
}

void Decomposition::check_values() const {
  if (grid_.dims == 0) refuse("the grid's `dims` is out of range; pass 1, 2 or 3");
  if (grid_.element_bytes == 0) refuse("an element has 0 bytes; set `element_bytes`");
  if (grid_.fields < 1 || grid_.fields > kMaxFields) {
    refuse("the plan is for {} fields; pass 1 to {}, and make more plans for more", grid_.fields,
           kMaxFields);
  }
  constexpr double kMostBytes = 0x1p62;
  auto bytes = static_cast<double>(grid_.element_bytes);
  for (int index = 0; const Grid::Axis& axis : grid_.axes) {
    if (axis.cells < 1 || axis.pes < 0 || std::ranges::min(axis.widths) < 0) {
      refuse(
          "axis {} has {} cells, {} PEs and widths of {}; pass at least one cell, and nothing "
          "below 0",
          number_of(index), axis.cells, axis.pes, axis.widths);
    }
    bytes *= static_cast<double>(axis.cells) + axis.widths[0] + axis.widths[1];
    index++;
  }
  if (bytes > kMostBytes) refuse("the grid has {:.3g} bytes; pass fewer cells", bytes);
}

// Of the grids of PEs whose blocks are thick enough, the one with the fewest ghost cells. A tie
// leaves the later axes whole, as their faces are scattered in memory.
void Decomposition::choose_pes(int pes) {
  using Cost = std::pair<bool, double>;
  const auto cost_of = [&](PerAxis<int> counts) -> std::optional<Cost> {
    Cost cost{false, 0};
    for (int index = 0; const Grid::Axis& axis : grid_.axes) {
      const int count = counts[index++];
      if (axis.pes != 0 && axis.pes != count) return std::nullopt;
      cost.first |= axis.cells / count < least_block(axis, count);
      cost.second +=
          (1.0 * axis.widths[0] + axis.widths[1]) * count / static_cast<double>(axis.cells);
    }
    cost.second = static_cast<float>(cost.second);  // so that rounding breaks no tie
    return cost;
  };
  std::optional<std::pair<Cost, PerAxis<int>>> best;
  for (int first = pes; first >= 1; first--) {
    for (int second = pes % first == 0 ? pes / first : 0; second >= 1; second--) {
      if (pes / first % second != 0) continue;
      const PerAxis<int> counts{first, second, pes / first / second};
      const std::optional<Cost> cost = cost_of(counts);
      if (cost && (!best || *cost < best->first)) best = {*cost, counts};
    }
  }
  if (!best) {
    refuse(
        "a grid of {} PEs does not fit the team's {}; make their product {}, or pass 0 for those "
        "that Sundog is to choose",
        along_axes(grid_, [](const Grid::Axis& axis) { return axis.pes; }), pes, pes);
  }
  for (int axis = 0; axis < kAxes; axis++) grid_.axes[axis].pes = best->second[axis];
}

void Decomposition::divide(int index) {
  Grid::Axis& axis = grid_.axes[index];
  if (axis.blocks.empty()) {
    axis.blocks.assign(axis.pes, axis.cells / axis.pes);
    for (std::int64_t& block : std::span(axis.blocks).first(axis.cells % axis.pes)) block++;
  }
  const auto [least, most] = std::ranges::minmax(axis.blocks);
  if (least < least_block(axis, axis.pes)) {
    refuse(
        "on axis {} a block has {} of the {} cells, and needs {} for widths of {}; use fewer than "
        "{} PEs there, more cells, or a narrower halo",
        number_of(index), least, axis.cells, least_block(axis, axis.pes), axis.widths,
        std::max(axis.pes, 2));
  }
  if (most > axis.cells || std::reduce(axis.blocks.begin(), axis.blocks.end()) != axis.cells) {
    refuse("the blocks of axis {} are {}; make them add up to its {} cells", number_of(index),
           axis.blocks, axis.cells);
  }
}

Block Decomposition::block_of(int rank) const {
  Block block{};
  for (int index = kAxes - 1; index >= 0; index--) {
    const Grid::Axis& axis = grid_.axes[index];
    const int place = block.coordinates[index] = rank % axis.pes;
    block.first[index] = std::reduce(axis.blocks.begin(), axis.blocks.begin() + place);
    block.cells[index] = axis.blocks[place];
    block.shape[index] = axis.blocks[place] + axis.widths[0] + axis.widths[1];
    rank /= axis.pes;
  }
  return block;
}

std::size_t Decomposition::bytes_of(const Block& block) const {
  return grid_.element_bytes * block.shape[0] * block.shape[1] * block.shape[2];
}

std::size_t Decomposition::largest_field_bytes() const {
  std::size_t bytes = grid_.element_bytes;
  for (const Grid::Axis& axis : grid_.axes)
    bytes *= std::ranges::max(axis.blocks) + axis.widths[0] + axis.widths[1];
  return bytes;
}

int Decomposition::neighbour_of(int rank, PerAxis<int> offset) const {
  const PerAxis<int> coordinates = block_of(rank).coordinates;
  std::int64_t neighbour = 0;
  for (int index = 0; const Grid::Axis& axis : grid_.axes) {
    const std::int64_t place = std::int64_t{coordinates[index]} + offset[index];
    if (!axis.is_periodic && (place < 0 || place >= axis.pes)) return kNobody;
    neighbour = neighbour * axis.pes + (place % axis.pes + axis.pes) % axis.pes;
    index++;
  }
  return static_cast<int>(neighbour);
}

}  // namespace sundog::halo
