#pragma once

#include <nvshmem.h>
#include <sundog.h>

#include "stencil.h"

namespace stencil {

inline sundog_halo_t plan_for(const Cube& cube) {
  sundog_halo_config_t config{};
  config.dims = 3;
  config.element_bytes = sizeof(double);
  config.corners = 1;
  for (int axis = 0; axis < 3; axis++) {
    config.pes[axis] = cube.grid[axis];
    config.cells[axis] = std::int64_t{cube.n} * cube.grid[axis];
    config.width[axis][0] = config.width[axis][1] = kWidth;
    config.periodic[axis] = 1;
  }
  sundog_halo_t halo;
  sundog_halo_create(NVSHMEM_TEAM_WORLD, &config, &halo);
  return halo;
}

}  // namespace stencil
