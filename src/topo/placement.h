// Where the PEs of a job should go on a machine.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "topo/machine.h"

namespace sundog::topo {

// The GPUs that a CUDA program sees, by ordinal, given all of them in the order of their bus ids
// and CUDA_VISIBLE_DEVICES. Empty if there is no telling: unless `is_bus_order`, CUDA numbers GPUs
// of different models by its own idea of their speed.
std::vector<Device> visible_gpus(std::span<const Device> gpus,
                                 std::optional<std::string_view> selection, bool is_bus_order);

// Gives each PE cores of its own from among the CPUs that it wishes for. PEs with one wish divide
// its cores, neighbours to neighbours. Empty if there are too few, or if wishes partly overlap.
std::vector<Ids> share_cores(const std::vector<Ids>& cores, const std::vector<Ids>& wishes);

}  // namespace sundog::topo
