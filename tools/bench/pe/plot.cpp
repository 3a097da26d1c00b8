// Two charts for each test, against the size: the time of a call, and the bus bandwidth.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "base/settings.h"
#include "bench/pe/results.h"
#include "common/svg.h"

namespace sundog::bench {
namespace {

using tools::Svg;
using Curves = std::vector<const Curve*>;
using enum Svg::Anchor;

constexpr double kChartWidth = 250;
constexpr double kChartHeight = 140;
constexpr double kChartPitch = kChartWidth + 58;
constexpr double kPanelWidth = 2 * kChartPitch + 24;
constexpr double kPanelHeight = kChartHeight + 96;

// Okabe and Ito's colours, which the colour-blind can tell apart.
const char* colour_of(const Series& series) {
  constexpr const char* kOfVias[] = {"#0072b2", "#d55e00", "#0072b2", "#d55e00", "#009e73"};
  if (series.algorithm == Algorithm::kAuto) return kOfVias[static_cast<int>(series.via)];
  constexpr const char* kOfAlgorithms[] = {"#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#000000"};
  const std::vector<Algorithm> offered = offered_algorithms(coll::Offered::kInBenchToo);
  const std::size_t forced = std::ranges::find(offered, series.algorithm) - offered.begin() - 1;
  return kOfAlgorithms[forced % std::size(kOfAlgorithms)];
}

struct Axis {
  double low;
  double high;
  double step;  // between ticks, from `low` on
  std::string (*name)(double);

  double fraction(double value) const { return high > low ? (value - low) / (high - low) : 0.5; }
};

struct Quantity {
  const char* title;
  double (*of)(const Point&);
  Axis (*axis_for)(double least, double most);
};

double size_power(const Point& point) { return std::log2(point.bytes); }

Axis size_axis(double least, double most) {
  const double low = std::floor(least);
  const double high = std::ceil(most);
  return {low, high, std::max(std::ceil((high - low) / 6), 1.0), [](double power) {
            constexpr const char* kUnits[] = {"", "K", "M", "G", "T", "P", "E"};
            return fmt::format("{}{}", 1 << static_cast<int>(power) % 10,
                               kUnits[static_cast<int>(power) / 10]);
          }};
}

constexpr Quantity kTime{
    "time of a call", [](const Point& point) { return std::log10(point.microseconds); },
    [](double least, double most) {
      return Axis{std::floor(least), std::floor(most) + 1, 1, [](double power) {
                    const int unit = std::clamp(static_cast<int>(power + 3) / 3, 0, 3);
                    constexpr const char* kUnits[] = {"ns", "\u00b5s", "ms", "s"};
                    return fmt::format("{:g} {}", std::pow(10, power + 3 - 3 * unit), kUnits[unit]);
                  }};
    }};

constexpr Quantity kBandwidth{
    "bus bandwidth (GB/s)", [](const Point& point) { return point.bus_bandwidth(); },
    [](double /*least*/, double most) {
      const double top = std::max(most, 1e-3);
      double step = std::pow(10, std::floor(std::log10(top / 5)));
      step *= top <= 10 * step ? 2 : top <= 25 * step ? 5 : 10;
      return Axis{0, std::ceil(top / step) * step, step,
                  [](double speed) { return fmt::format("{:g}", speed); }};
    }};

std::pair<double, double> range_of(const Curves& curves, double (*of)(const Point&)) {
  std::pair range(of(curves[0]->points[0]), of(curves[0]->points[0]));
  for (const Curve* curve : curves) {
    for (const Point& point : curve->points) {
      range = {std::min(range.first, of(point)), std::max(range.second, of(point))};
    }
  }
  return range;
}

void draw_chart(Svg& svg, Svg::Point corner, const Curves& curves, const Quantity& quantity) {
  const Axis across = std::apply(size_axis, range_of(curves, size_power));
  const Axis up = std::apply(quantity.axis_for, range_of(curves, quantity.of));
  const auto at = [&](double x, double y) {
    return Svg::Point{corner.x + across.fraction(x) * kChartWidth,
                      corner.y + (1 - up.fraction(y)) * kChartHeight};
  };
  const double bottom = corner.y + kChartHeight;
  svg.text({corner.x, corner.y - 7}, quantity.title, {11, kStart, Svg::kFaintInk});
  for (int tick = 0; up.low + tick * up.step < up.high + up.step / 2; tick++) {
    const double value = up.low + tick * up.step;
    const double y = at(across.low, value).y;
    svg.line({{corner.x, y}, {corner.x + kChartWidth, y}}, tick == 0 ? "#9aa5b1" : "#e4e7eb");
    svg.text({corner.x - 6, y + 3.5}, up.name(value), {10, kEnd, Svg::kFaintInk});
  }
  for (int tick = 0; across.low + tick * across.step <= across.high; tick++) {
    const double value = across.low + tick * across.step;
    const double x = at(value, up.low).x;
    svg.line({{x, bottom}, {x, bottom + 4}}, "#9aa5b1");
    svg.text({x, bottom + 16}, across.name(value), {10, kMiddle, Svg::kFaintInk});
  }
  for (const Curve* curve : curves) {
    std::vector<Svg::Point> line;
    for (const Point& point : curve->points) {
      line.push_back(at(size_power(point), quantity.of(point)));
      svg.dot(line.back(), 2.2, colour_of(curve->series));
    }
    svg.line(line, colour_of(curve->series), 1.6);
  }
}

void draw_panel(Svg& svg, Svg::Point corner, const Curves& curves) {
  const char* name = name_of(curves[0]->series.test);
  svg.text(corner, name, {.size = 15, .is_bold = true});
  double x = corner.x + Svg::width_of(name, 16) + 16;
  for (const Curve* curve : curves) {
    svg.dot({x, corner.y - 4}, 4, colour_of(curve->series));
    svg.text({x + 7, corner.y}, curve->label(), {.size = 10.5});
    x += Svg::width_of(curve->label(), 9) + 30;
  }
  draw_chart(svg, {corner.x + 42, corner.y + 32}, curves, kTime);
  draw_chart(svg, {corner.x + 42 + kChartPitch, corner.y + 32}, curves, kBandwidth);
}

}  // namespace

std::string plot_of(const Results& results) {
  Svg svg;
  svg.text({Svg::kMargin, 40}, results.title(), {.size = 20, .is_bold = true});
  std::string remarks = "Sizes are in bytes.";
  int panels = 0;
  for (const Curves& curves : results.by_test()) {
    if (curves[0]->series.test == Test::kBarrier) {
      remarks += fmt::format(" A barrier takes {:.2f} \u00b5s.", curves[0]->points[0].microseconds);
      continue;
    }
    const std::div_t cell = std::div(panels++, 2);
    draw_panel(svg, {Svg::kMargin + cell.rem * kPanelWidth, 100 + cell.quot * kPanelHeight},
               curves);
  }
  if (results.wrong() > 0) remarks += fmt::format(" {} VALUES WERE WRONG.", results.wrong());
  svg.text({Svg::kMargin, 60}, remarks, {.colour = Svg::kFaintInk});
  return svg.document(results.title());
}

}  // namespace sundog::bench
