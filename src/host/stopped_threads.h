// Stops the other threads of this process for a moment.
#pragma once

#include <functional>

namespace sundog::host {

// Calls `work` while no other thread runs. That includes threads which block signals. Their system
// calls are interrupted, so a thread that slept on a futex looks its address up again.
//
// The caller must block its own signals first. `work` may take no lock that another thread could
// hold, such as those of malloc.
void with_other_threads_stopped(const std::function<void()>& work);

}  // namespace sundog::host
