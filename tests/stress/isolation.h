#pragma once

#include <optional>
#include <string>

#include "support/words.h"

namespace sundog::test {

// Moves this process, for good, to namespaces of its own: loopback is the only interface, /tmp is
// empty but for the build tree, and /dev/shm has a container's 64 MB. Returns the reason if the
// system refuses, and then nothing has changed.
std::optional<std::string> isolate();

// What an isolated process's /tmp and /dev/shm hold, and its Unix sockets.
Words files_and_sockets();

}  // namespace sundog::test
