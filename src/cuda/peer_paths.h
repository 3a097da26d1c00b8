// A test, at start-up, that stores from one GPU really reach the others.
#pragma once

#include "cuda/device.h"

namespace sundog::cuda {

// Collective. Tries a store from each PE's GPU to each other's, in the scratch of a team that has
// not been used yet, and throws on every PE if one does not arrive. With some settings of the PCIe
// switches or the IOMMU, the driver offers peer-to-peer and such stores vanish.
void probe_peer_paths(const Device& device, const Team& team,
                      std::span<const coll::Member> members);

}  // namespace sundog::cuda
