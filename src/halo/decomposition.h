// A grid of cells, divided into a block for each PE of a team. As in C and MPI, the last axis is
// the one along which cells are adjacent in memory, and ranks count along it first.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace sundog::halo {

constexpr int kAxes = 3;
template <class T>
using PerAxis = std::array<T, kAxes>;

// What a program asks for. With fewer than three dimensions the first axes are unused.
struct Grid {
  struct Axis {
    std::int64_t cells = 1;
    int pes = 1;                       // or 0, to have it chosen
    std::vector<std::int64_t> blocks;  // or none, for blocks as even as can be
    std::array<int, 2> widths{};       // of the ghost cells below and above a block
    bool is_periodic = false;
  };

  int dims = 0;
  PerAxis<Axis> axes;
  bool has_corners = false;  // and edges
  std::size_t element_bytes = 0;
  int fields = 0;

  // One phrase for each property, to compare between PEs.
  std::vector<std::string> describe() const;
};

struct Block {
  PerAxis<int> coordinates;
  PerAxis<std::int64_t> first;
  PerAxis<std::int64_t> cells;
  PerAxis<std::int64_t> shape;  // with its ghost cells
};

class Decomposition {
 public:
  static constexpr int kNobody = -1;

  // Throws a Refusal if the grid cannot be divided among so many.
  Decomposition(Grid grid, int pes);

  // With its PEs and blocks filled in.
  const Grid& grid() const { return grid_; }
  Block block_of(int rank) const;
  std::size_t bytes_of(const Block& block) const;
  std::size_t largest_field_bytes() const;

  // The rank that lies so many blocks away, or kNobody beyond an end that is not periodic.
  int neighbour_of(int rank, PerAxis<int> offset) const;

 private:
  void check_values() const;
  void choose_pes(int pes);
  void divide(int index);
  // As the program counts it.
  int number_of(int axis) const { return axis - (kAxes - grid_.dims); }

  Grid grid_;
};

}  // namespace sundog::halo
