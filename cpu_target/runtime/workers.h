#pragma once

#include <functional>

namespace sundog::cpu_cuda {

// Starts `task` at once, on an idle OS thread or a new one: any task may wait for any other, so
// none may queue. Throws if the system has no thread to give.
void start_worker(std::function<void()> task);

}  // namespace sundog::cpu_cuda
