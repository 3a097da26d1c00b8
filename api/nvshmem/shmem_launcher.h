#pragma once

#include <memory>

#include "bootstrap/launcher.h"

namespace sundog::nvshmem {

// The PEs of the program's OpenSHMEM library, whichever that is. It must be initialised.
std::shared_ptr<bootstrap::Launcher> shmem_launcher();

}  // namespace sundog::nvshmem
