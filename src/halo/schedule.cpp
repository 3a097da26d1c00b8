#include "halo/schedule.h"

#include <set>

#include "base/error.h"

namespace sundog::halo {
namespace {

using Direction = PerAxis<int>;

constexpr std::uint32_t kGpuTileBytes = 32 << 10;
constexpr std::size_t kMostBoxBytes = std::size_t{1} << 31;  // kernels count them in 32 bits
constexpr std::size_t kVector = sizeof(arch::WordPair);

// Those in which cells travel. Cells that go up fill the ghost cells below the receiver's block.
std::vector<Direction> directions_in(const Grid& grid) {
  std::vector<Direction> directions;
  for (int code = 0; code < 27; code++) {
    const Direction direction{code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1};
    const auto moves = kAxes - std::ranges::count(direction, 0);
    bool has_cells = moves == 1 || (moves > 1 && grid.has_corners);
    for (int axis = 0; axis < kAxes; axis++) {
      has_cells &= direction[axis] == 0 || grid.axes[axis].widths[direction[axis] > 0 ? 0 : 1] > 0;
    }
    if (has_cells) directions.push_back(direction);
  }
  return directions;
}

Box box_between(const Grid& grid, const Block& sender, const Block& receiver, Direction direction,
                std::size_t packed_at) {
  PerAxis<std::int64_t> cells{};
  PerAxis<std::int64_t> source{};
  PerAxis<std::int64_t> dest{};
  for (int axis = 0; axis < kAxes; axis++) {
    const auto [below, above] = grid.axes[axis].widths;
    const int way = direction[axis];
    cells[axis] = way == 0 ? sender.cells[axis] : way > 0 ? below : above;
    source[axis] = way > 0 ? sender.cells[axis] : below;
    dest[axis] = way == 0 ? below : way > 0 ? 0 : below + receiver.cells[axis];
  }
  // A pitch that is never used must not spoil the alignment.
  const auto layout_in = [&](const PerAxis<std::int64_t>& shape, const PerAxis<std::int64_t>& at) {
    const std::size_t row = shape[2] * grid.element_bytes;
    const std::size_t plane = shape[1] * row;
    return Layout{at[0] * plane + at[1] * row + at[2] * grid.element_bytes, cells[1] > 1 ? row : 0,
                  cells[0] > 1 ? plane : 0};
  };
  Box box{{layout_in(sender.shape, source), layout_in(receiver.shape, dest), layout_in(cells, {})},
          0,
          0,
          0,
          0,
          0};
  box.sides[kPacked].offset = packed_at;
  const std::size_t bytes = grid.element_bytes * cells[0] * cells[1] * cells[2];
  if (bytes >= kMostBoxBytes) {
    throw Refusal(fmt::format(
        "a face of a block has {} bytes, and must have under 2 GiB; use more PEs", bytes));
  }
  box.planes = cells[0];
  box.rows = cells[1];
  box.row_bytes = cells[2] * grid.element_bytes;
  box.end = bytes;
  return box;
}

Message message_between(const Decomposition& all, int sender, int receiver, bool is_for_gpu) {
  Message message;
  if (!is_for_gpu) message.tiles.emplace_back();
  for (const Direction direction : directions_in(all.grid())) {
    if (all.neighbour_of(sender, direction) != receiver) continue;
    const Box box = box_between(all.grid(), all.block_of(sender), all.block_of(receiver), direction,
                                message.bytes);
    message.bytes += arch::round_up<std::size_t>(box.end, kVector);
    if (!is_for_gpu) message.tiles[0].push_back(box);
    for (Box part = box; is_for_gpu && part.begin < box.end; part.begin = part.end) {
      part.end = std::min(part.begin + kGpuTileBytes, box.end);
      message.tiles.push_back({part});
    }
  }
  // Opposite faces of the last axis have their cells in the same lines, so they go together.
  if (is_for_gpu)
    std::ranges::stable_sort(message.tiles, {}, [](const auto& boxes) { return boxes[0].begin; });
  if (message.tiles.empty()) message.tiles.emplace_back();
  return message;
}

}  // namespace

Schedule::Schedule(const Decomposition& decomposition, int rank, bool is_for_gpu)
    : to_self_(message_between(decomposition, rank, rank, is_for_gpu)) {
  if (to_self_.bytes == 0) to_self_.tiles.clear();
  std::set<int> ranks;
  for (const auto& [z, y, x] : directions_in(decomposition.grid())) {
    ranks.insert({decomposition.neighbour_of(rank, {z, y, x}),
                  decomposition.neighbour_of(rank, {-z, -y, -x})});
  }
  ranks.erase(rank);
  ranks.erase(Decomposition::kNobody);

  const auto place = [&](std::size_t bytes) {
    return std::exchange(bytes_, bytes_ + arch::round_up(bytes, alignof(Link)));
  };
  place(sizeof(State));
  const std::size_t fields = decomposition.grid().fields;
  for (const int other : ranks) {
    Peer& peer =
        peers_.emplace_back(Peer{other, message_between(decomposition, rank, other, is_for_gpu),
                                 message_between(decomposition, other, rank, is_for_gpu)});
    peer.link = place(sizeof(Link));
    peer.arrivals = place(fields * peer.incoming.tiles.size() * sizeof(std::uint64_t));
    peer.inbox = place(2 * fields * peer.incoming.bytes);
  }
  first_outbox_ = bytes_;
  for (Peer& peer : peers_) peer.outbox = place(2 * fields * peer.outgoing.bytes);
}

const Schedule::Peer& Schedule::peer(int rank) const {
  return *std::ranges::find(peers_, rank, &Peer::rank);
}

}  // namespace sundog::halo
