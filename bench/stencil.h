// What the programs of the suite `stencil` share: a periodic grid of doubles with a cube for each
// PE, whose ghost cells are two deep on all 26 sides. Every program prints the median time of an
// exchange for each size of cube, and fails if a cell is wrong.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#ifndef __CUDACC__
#define STENCIL_ANYWHERE
#else
#define STENCIL_ANYWHERE __host__ __device__
#endif

namespace stencil {

constexpr int kWidth = 2;

struct Cube {
  // The slowest axis is divided first, which suits every contestant.
  Cube(int edge, int pes, int own_rank) : n(edge), rank(own_rank) {
    for (int axis = 0; pes > 1; axis = (axis + 1) % 3, pes /= 2) grid[axis] *= 2;
    for (int axis = 2; axis >= 0; own_rank /= grid[axis--]) place[axis] = own_rank % grid[axis];
  }

  STENCIL_ANYWHERE int pitch() const { return n + 2 * kWidth; }
  STENCIL_ANYWHERE std::size_t at(int z, int y, int x) const {
    return (std::size_t(z) * pitch() + y) * pitch() + x;
  }
  STENCIL_ANYWHERE std::size_t cells() const { return at(pitch(), 0, 0); }
  STENCIL_ANYWHERE bool owns(int i) const { return i >= kWidth && i < n + kWidth; }

  // The number of a field's cell in the whole grid, or -1 for a ghost cell that is yet to be
  // filled.
  STENCIL_ANYWHERE double value(std::size_t index, bool is_filled) const {
    double number = 0;
    for (int axis = 2; axis >= 0; axis--, index /= pitch()) {
      const int i = static_cast<int>(index % pitch());
      if (!is_filled && !owns(i)) return -1;
      number = number * n * grid[axis] +
               ((place[axis] + grid[axis]) * n + i - kWidth) % (n * grid[axis]);
    }
    return number;
  }

  int n;
  int rank;
  int grid[3] = {1, 1, 1};
  int place[3] = {};
};

// For the peers: one of the 26 boxes that a PE sends. It fills `dest` of the next PE that way.
struct Region {
  int to;
  int source[3];
  int dest[3];
  int size[3];
  int packed_at;

  STENCIL_ANYWHERE int cells() const { return size[0] * size[1] * size[2]; }
};

// Those for one PE lie together. With one or two PEs on each axis, that PE sends the same back.
inline std::vector<Region> regions_of(const Cube& cube) {
  std::vector<Region> regions;
  for (int code = 0; code < 27; code++) {
    const std::array way{code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1};
    Region region{};
    for (int axis = 0; axis < 3; axis++) {
      region.to =
          region.to * cube.grid[axis] + (cube.place[axis] + way[axis] + 2) % cube.grid[axis];
      region.size[axis] = way[axis] == 0 ? cube.n : kWidth;
      region.source[axis] = way[axis] > 0 ? cube.n : kWidth;
      region.dest[axis] = way[axis] == 0 ? kWidth : way[axis] > 0 ? 0 : cube.n + kWidth;
    }
    if (code != 13) regions.push_back(region);
  }
  std::stable_sort(regions.begin(), regions.end(), [&](const Region& a, const Region& b) {
    return (a.to ^ cube.rank) < (b.to ^ cube.rank);
  });
  for (std::size_t i = 1; i < regions.size(); i++)
    regions[i].packed_at = regions[i - 1].packed_at + regions[i - 1].cells();
  return regions;
}

struct Message {
  int peer;
  int packed_at;
  int cells;
};

inline std::vector<Message> messages_of(const Cube& cube) {
  std::vector<Message> messages;
  for (const Region& region : regions_of(cube)) {
    if (region.to == cube.rank) continue;
    if (messages.empty() || messages.back().peer != region.to)
      messages.push_back({region.to, region.packed_at, 0});
    messages.back().cells += region.cells();
  }
  return messages;
}

template <class Work>
double microseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

inline double median_of(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::exit(1);
}

inline void print(const Cube& cube, const char* name, double microseconds) {
  if (cube.rank == 0) std::printf("%s_%d %.3f us\n", name, cube.n, microseconds);
}

// Between two exchanges a sweep changes the PE's cells and reads its ghosts, as a solver would, so
// that no cache holds the answer. `slowest` gives the largest of all PEs' values, as a barrier.
template <class Exchange, class Slowest>
double time_on_host(const Cube& cube, double* field, Exchange exchange, Slowest slowest) {
  for (std::size_t i = 0; i < cube.cells(); i++) field[i] = cube.value(i, false);
  const int steps = std::max(8'000'000 / static_cast<int>(cube.cells()), 15);
  std::vector<double> times;
  volatile double ghosts = 0;
  for (int step = 0; step < steps; step++) {
    for (int row = 0; row < cube.pitch() * cube.pitch(); row++) {
      double* const cells = field + cube.at(0, row, 0);
      const bool is_own = cube.owns(row / cube.pitch()) && cube.owns(row % cube.pitch());
      for (int x = kWidth; is_own && x < cube.n + kWidth; x++) cells[x] += 1;
      for (int x = 0; x < cube.pitch(); x += is_own ? cube.pitch() - 1 : 4) ghosts = cells[x];
    }
    slowest(ghosts);
    times.push_back(slowest(microseconds_of(exchange)));
  }
  for (std::size_t i = 0; i < cube.cells(); i++)
    require(field[i] == cube.value(i, true) + steps, "a cell is wrong");
  return median_of(times);
}

}  // namespace stencil
