#pragma once

#include <string>

#include "base/descriptor.h"

namespace sundog::bootstrap {

// Slurm answers only a process's first PMI `init`, so an MPI that starts after Sundog would hang.
// This puts a new socket in the place of `fd`, on which a thread answers one more `init` with the
// line `hello`, and from then on relays to and from the launcher. Returns the launcher's own
// socket, which the caller may use until that `init` comes.
Descriptor relay_second_init(int fd, std::string hello);

}  // namespace sundog::bootstrap
