#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <thread>

namespace stress {

// The choices of one step. PEs that throw equally often get the same numbers.
class Dice {
 public:
  Dice(std::uint64_t seed, std::chrono::microseconds longest_delay)
      : engine_(seed), longest_delay_(longest_delay) {}

  std::uint64_t bits() { return engine_(); }
  int below(std::size_t limit) { return static_cast<int>(bits() % limit); }
  bool one_in(int chances) { return below(chances) == 0; }

  // From 0 to `most`. It favours the neighbours of the powers of two, where algorithms change, and
  // small counts, since races need many steps more than long ones.
  std::size_t count(std::size_t most) {
    int magnitudes = 1;
    while (most >> magnitudes != 0) magnitudes++;
    const std::size_t power = std::size_t{1} << std::min(below(magnitudes), below(magnitudes));
    const std::size_t count = one_in(3) ? power - 1 + below(3) : power + below(power);
    return std::min(count, most);
  }

  std::chrono::microseconds delay() { return longest_delay_ / (1 << below(8)); }

  // Now and then holds back one of `ranks` callers.
  void maybe_delay(int rank, int ranks) {
    const int late = below(std::size_t{16} * ranks);
    const std::chrono::microseconds time = delay();
    if (rank == late) std::this_thread::sleep_for(time);
  }

 private:
  std::mt19937_64 engine_;
  std::chrono::microseconds longest_delay_;
};

}  // namespace stress
