// This machine's GPUs, as NVML tells of them. The first two functions throw if it does not.
#pragma once

#include <array>

#include "topo/inventory.h"
#include "topo/nvml.h"

namespace sundog::topo {

// In NVML's order, which is that of their bus ids.
std::vector<Device> list_gpus(const Nvml& nvml);

// The same with the links between them, which take longer to learn.
Inventory survey_gpus(const Nvml& nvml);

// The best ring of a team, given the UUID of each member's GPU. Empty if NVML does not know them.
using Uuid = std::array<char, 16>;
std::vector<int> ring_of_members(const std::vector<Uuid>& gpus);

// Whether one GPU's atomics on another's memory are atomic there. False if NVML does not say.
bool have_native_atomics(const Uuid& one, const Uuid& other);

}  // namespace sundog::topo
