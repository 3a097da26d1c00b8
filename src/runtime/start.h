// Puts the layers below together into a running world.
#pragma once

#include <memory>

#include "boot/launcher.h"
#include "core/world.h"

namespace sundog::runtime {

// Collective. Options with this PE's place in the launcher's job, and a ticket that all share.
World::Options join(boot::Launcher& launcher, const Settings& settings);

// Collective.
std::unique_ptr<World> make_world(World::Options options);

}  // namespace sundog::runtime
