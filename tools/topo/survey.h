// This machine's GPUs, as NVML tells of them. Both functions throw if it does not.
#pragma once

#include "common/nvml.h"
#include "topo/inventory.h"

namespace sundog::topo {

// In NVML's order, which is that of their bus ids.
std::vector<Device> list_gpus(const tools::Nvml& nvml);

// The same with the links between them, which take longer to learn.
Inventory survey_gpus(const tools::Nvml& nvml);

}  // namespace sundog::topo
