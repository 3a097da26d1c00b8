// Puts the layers below together into a running world.
#pragma once

#include <memory>

#include "bootstrap/launcher.h"
#include "core/world.h"

namespace sundog::shmem {

// Collective. Options with this PE's place in the launcher's job, and a unique id that all share.
World::Options join(bootstrap::Launcher& launcher, const Settings& settings);

// Collective.
std::unique_ptr<World> make_world(World::Options options);

}  // namespace sundog::shmem
