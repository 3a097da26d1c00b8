// Seeded grids, and what each byte of a field must hold. It shares no code with the library.
#pragma once

#include <nvshmem.h>
#include <sundog.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      std::fprintf(stderr, "PE %d: %s:%d: %s\n", nvshmem_my_pe(), __FILE__, __LINE__, #condition); \
      nvshmem_global_exit(1);                                                                      \
    }                                                                                              \
  } while (false)

namespace checks {

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  int below(int bound) { return static_cast<int>(engine_() % bound); }

 private:
  std::mt19937 engine_;
};

// Its blocks are up to `scale` cells thicker than they must be.
struct RandomGrid {
  RandomGrid(Random& random, int pes, int scale) {
    constexpr std::size_t kElements[] = {1, 2, 3, 4, 8, 8, 8, 12, 16, 40};
    config.dims = 1 + random.below(3);
    config.element_bytes = kElements[random.below(10)];
    config.corners = random.below(2);
    config.fields = 1 + random.below(3);
    int counts[3] = {1, 1, 1};
    for (int factor = 2; pes > 1; factor++) {
      for (; pes % factor == 0; pes /= factor) counts[random.below(config.dims)] *= factor;
    }
    for (int axis = 0; axis < config.dims; axis++) {
      config.periodic[axis] = random.below(3) != 0 ? 1 : 0;
      int* const width = config.width[axis];
      width[0] = random.below(4);
      width[1] = random.below(2) == 0 ? width[0] : random.below(4);
      for (int i = 0; i < counts[axis]; i++) {
        blocks[axis].push_back(std::max({1, width[0], width[1]}) + random.below(scale));
        config.cells[axis] += blocks[axis].back();
      }
      const int freedom = random.below(3);
      if (freedom < 2) config.pes[axis] = counts[axis];
      if (freedom < 1) config.blocks[axis] = blocks[axis].data();
    }
  }
  RandomGrid(const RandomGrid&) = delete;
  RandomGrid& operator=(const RandomGrid&) = delete;

  sundog_halo_config_t config{};
  std::vector<int64_t> blocks[3];
};

using Bytes = std::vector<unsigned char>;

// A field before an exchange, or after it. `version` tells rounds and fields apart.
inline Bytes field_of(const sundog_halo_config_t& config, const sundog_halo_t& halo, int version,
                      bool is_exchanged) {
  Bytes bytes;
  for (int64_t index = 0; index < halo.shape[0] * halo.shape[1] * halo.shape[2]; index++) {
    int64_t own[3] = {};
    int ghost_axes = 0;
    bool is_outside = false;
    auto hash = static_cast<uint64_t>(version);
    for (int64_t axis = config.dims - 1, rest = index; axis >= 0; rest /= halo.shape[axis--]) {
      own[axis] = rest % halo.shape[axis] - config.width[axis][0];
      const int64_t place = halo.first[axis] + own[axis];
      const int64_t cells = config.cells[axis];
      ghost_axes += own[axis] < 0 || own[axis] >= halo.cells[axis] ? 1 : 0;
      is_outside |= config.periodic[axis] == 0 && (place < 0 || place >= cells);
      hash = (hash + (place + 4 * cells) % cells + 1) * 0x9e3779b97f4a7c15U;
    }
    REQUIRE(sundog_halo_index(&halo, own[0], own[1], own[2]) == static_cast<size_t>(index));
    const bool is_filled = is_exchanged && !is_outside && (ghost_axes == 1 || config.corners != 0);
    if (ghost_axes > 0 && !is_filled) hash = ~hash + nvshmem_my_pe();
    for (size_t i = 0; i < config.element_bytes; i++) {
      bytes.push_back(static_cast<unsigned char>((hash + i) * 0x9e3779b97f4a7c15U >> 56));
    }
  }
  return bytes;
}

}  // namespace checks
