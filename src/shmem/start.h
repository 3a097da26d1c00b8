// How the PEs of a launcher's job find each other.
#pragma once

#include "bootstrap/launcher.h"
#include "core/world.h"

namespace sundog::shmem {

// Collective. Options with this PE's place in the launcher's job, and a unique id that all share.
World::Options join(bootstrap::Launcher& launcher, const Settings& settings);

}  // namespace sundog::shmem
