// How a process of a SHMEM job ends when something goes wrong. Those standards have no error codes
// to speak of, so one PE says what happened, and all exit with the same status.
#pragma once

#include <exception>

#include "core/world.h"

namespace sundog::shmem {

// Says "PE k: call: what went wrong", unless the job has failed already. `world` may be null.
[[noreturn]] void end_with_error(World* world, const char* call, const std::exception& error);

// Ends every PE with `status`, at the program's request.
[[noreturn]] void end_job(World& world, int status);

// Ends this PE, since its world has failed.
[[noreturn]] void follow_failure(Monitor& monitor, const Failure& failure, bool is_ours);

// While this lives, an exit tells the world's other PEs that this one has left, or has failed.
class ExitWatch {
 public:
  explicit ExitWatch(World& world);
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;
  ~ExitWatch();

 private:
  World& world_;
};

}  // namespace sundog::shmem
