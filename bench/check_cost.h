// What the benchmarks of the signatures' cost share. Each runs one allreduce with a group that
// compares signatures, and with one that neither makes nor compares them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <vector>

template <class Group>
struct Unchecked : Group {
  static constexpr bool kCompares = false;
};

// Each batch makes `calls` calls. The two take turns, so that a drift of the machine hits both.
template <class Checked, class Bare>
void compare(const char* name, std::size_t bytes, int calls, bool prints, Checked checked,
             Bare bare) {
  const auto time = [&](auto batch) {
    const auto start = std::chrono::steady_clock::now();
    batch();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
               .count() /
           calls;
  };
  const auto median = [](std::vector<double> times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  };
  std::vector<double> with;
  std::vector<double> without;
  for (int turn = 0; turn < 31; turn++) {
    with.push_back(time(checked));
    without.push_back(time(bare));
  }
  if (!prints) return;
  std::printf("%s_%zu: %.3f us with the checks, %.3f us without: %+.1f%%\n", name, bytes,
              median(with), median(without), 100 * (median(with) / median(without) - 1));
}
