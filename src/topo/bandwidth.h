// Speeds are in GB/s each way. They are those of the wires, so programs reach less.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topo/analysis.h"

namespace sundog::topo {

// Of a PCIe link, from the GT/s of its lanes or from its generation. Zero if that is none.
double pcie_speed(double gigatransfers, int lanes);
double pcie_speed_of_generation(int generation, int lanes);

// Of one NVLink of this GPU. Zero if nothing tells its generation.
double nvlink_speed(const Device& gpu);

// What a machine's links should carry. Where it does not state a speed, one is assumed.
class Bandwidth {
 public:
  explicit Bandwidth(const Machine& machine);

  std::optional<double> between(Pair pair) const;
  std::optional<double> to_host() const;  // of the slowest GPU

  // Of the pairs whose link is known.
  std::optional<double> lowest(const std::vector<Pair>& pairs) const;
  std::optional<double> highest(const std::vector<Pair>& pairs) const;

  // In sentences.
  std::vector<std::string> assumptions() const;

 private:
  double pcie_of(int device) const;
  double nvlink_of(int gpu) const;
  std::vector<double> speeds_of(const std::vector<Pair>& pairs) const;

  const Machine& machine_;
  int assumed_generation_ = 4;  // of PCIe
  std::string reason_ = "is common";
};

}  // namespace sundog::topo
