#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bench/plan.h"

namespace sundog::bench {

struct Point {
  std::size_t bytes;
  int iterations;
  double microseconds;  // a call, on the slowest PE
  double bus_factor;
  std::size_t wrong;  // floats, on all PEs

  // In GB/s.
  double algorithm_bandwidth() const { return bytes / microseconds / 1e3; }
  double bus_bandwidth() const { return algorithm_bandwidth() * bus_factor; }
};

struct Curve {
  Series series;
  std::vector<Point> points;

  // What tells it from the other curves of its test: "nccl", or "nccl ring".
  std::string label() const;
};

struct Results {
  int pes = 0;
  int nodes = 1;
  bool on_gpu = false;
  std::string processor;
  std::vector<Curve> curves;

  std::string title() const;
  std::size_t wrong() const;
  // The curves that have points, for each test that has any.
  std::vector<std::vector<const Curve*>> by_test() const;
};

// The table that grows as the run goes on.
std::string heading_of(const Curve& curve, std::size_t number, std::size_t count);
std::string row_of(const Point& point);

std::string summary_of(const Results& results);
std::string json_of(const Results& results);
std::string plot_of(const Results& results);

}  // namespace sundog::bench
