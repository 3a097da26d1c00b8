#include "bench/pe/results.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "common/json.h"

namespace sundog::bench {
namespace {

// The curves of a test have the same sizes.
std::string comparison_of(const std::vector<const Curve*>& curves) {
  std::string text =
      fmt::format("\n# {}: time (us)\n{:>12}", name_of(curves[0]->series.test), "size (B)");
  for (const Curve* curve : curves) text += fmt::format("{:>16}", curve->label());
  text += "   fastest\n";
  for (std::size_t row = 0; row < curves[0]->points.size(); row++) {
    const auto time_of = [row](const Curve* curve) { return curve->points[row].microseconds; };
    text += fmt::format("{:>12}", curves[0]->points[row].bytes);
    for (const Curve* curve : curves) text += fmt::format("{:>16.3f}", time_of(curve));
    text += fmt::format("   {}\n", std::ranges::min(curves, {}, time_of)->label());
  }
  return text;
}

}  // namespace

std::string Curve::label() const {
  if (series.algorithm == Algorithm::kAuto) return name_of(series.via);
  return fmt::format("{} {}", name_of(series.via), name_of(series.algorithm));
}

std::string Results::title() const {
  return fmt::format("{} PE{}{}, on {}", pes, pes > 1 ? "s" : "",
                     nodes > 1 ? fmt::format(" in {} nodes", nodes) : "", processor);
}

std::size_t Results::wrong() const {
  std::size_t count = 0;
  for (const Curve& curve : curves) {
    for (const Point& point : curve.points) count += point.wrong;
  }
  return count;
}

std::vector<std::vector<const Curve*>> Results::by_test() const {
  std::vector<std::vector<const Curve*>> groups(static_cast<int>(Test::kGpuToGpu) + 1);
  for (const Curve& curve : curves) {
    if (!curve.points.empty()) groups[static_cast<int>(curve.series.test)].push_back(&curve);
  }
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
}

std::string heading_of(const Curve& curve, std::size_t number, std::size_t count) {
  return fmt::format("\n# {}, {} ({} of {})\n{:>12}{:>12}{:>14}{:>14}{:>8}\n",
                     name_of(curve.series.test), curve.label(), number, count, "size (B)",
                     "time (us)", "algbw (GB/s)", "busbw (GB/s)", "wrong");
}

std::string row_of(const Point& point) {
  return fmt::format("{:>12}{:>12.3f}{:>14.2f}{:>14.2f}{:>8}\n", point.bytes, point.microseconds,
                     point.algorithm_bandwidth(), point.bus_bandwidth(), point.wrong);
}

std::string summary_of(const Results& results) {
  std::string comparisons;
  std::string text = fmt::format("\n# Summary: {}\n{:<30}{:>14}{:>20}\n", results.title(), "",
                                 "latency (us)", "best busbw (GB/s)");
  for (const std::vector<const Curve*>& curves : results.by_test()) {
    if (curves.size() > 1 && curves.back()->series.algorithm != Algorithm::kAuto) {
      comparisons += comparison_of(curves);
    }
    for (const Curve* curve : curves) {
      const Point best = std::ranges::max(curve->points, {}, &Point::bus_bandwidth);
      text += fmt::format("{:<15}{:<15}{:>14.3f}", name_of(curve->series.test), curve->label(),
                          curve->points[0].microseconds);
      if (best.bytes > 0)
        text += fmt::format("{:>20.2f}  at {}", best.bus_bandwidth(), format_bytes(best.bytes));
      text += '\n';
    }
  }
  return comparisons + text + fmt::format("# Wrong values: {}\n", results.wrong());
}

std::string json_of(const Results& results) {
  using tools::Json;
  Json rows = Json::array();
  for (const Curve& curve : results.curves) {
    for (const Point& point : curve.points) {
      rows.push(Json::object({{"test", name_of(curve.series.test)},
                              {"via", name_of(curve.series.via)},
                              {"algorithm", name_of(curve.series.algorithm)},
                              {"bytes", point.bytes},
                              {"iterations", point.iterations},
                              {"time_us", point.microseconds},
                              {"algbw", point.algorithm_bandwidth()},
                              {"busbw", point.bus_bandwidth()},
                              {"wrong", point.wrong}}));
    }
  }
  return Json::object({{"pes", results.pes},
                       {"nodes", results.nodes},
                       {"memory", results.on_gpu ? "gpu" : "host"},
                       {"gpu", results.on_gpu ? Json(results.processor) : Json()},
                       {"wrong", results.wrong()},
                       {"results", rows}})
      .text();
}

}  // namespace sundog::bench
