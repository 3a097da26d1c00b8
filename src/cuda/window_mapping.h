#pragma once

#include "core/memory.h"
#include "cuda/device.h"

namespace sundog::cuda {

// As Gpu::map_window().
std::unique_ptr<Segment> map_window(const Device& device, Team& team, void* buffer,
                                    std::size_t bytes);

}  // namespace sundog::cuda
