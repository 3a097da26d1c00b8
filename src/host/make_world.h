// Puts a world together from this host's memory, its reduce loops and its transports.
#pragma once

#include "core/world.h"

namespace sundog::host {

// Collective.
std::unique_ptr<World> make_world(World::Options options);

}  // namespace sundog::host
