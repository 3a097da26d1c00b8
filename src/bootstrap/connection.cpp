#include "bootstrap/connection.h"

#include <span>

#include "base/error.h"
#include "base/log.h"
#include "bootstrap/wire.h"

namespace sundog::bootstrap {

UniqueId Connection::broadcast(const UniqueId& unique_id, std::chrono::milliseconds timeout) {
  if (getpid() != owner_) {
    fail(Cause::kUsage,
         "this process was forked from PE {} (process {}) and is not itself a PE; initialise "
         "Sundog only in the process that the launcher started",
         rank(), owner_);
  }
  const std::lock_guard lock(mutex_);
  if (!in_step_) {
    fail(Cause::kUsage,
         "the connection to the launcher ({}) ended with an earlier failure, or as the process "
         "began to exit; start the job again",
         name());
  }
  in_step_ = false;
  const std::string value =
      exchange(fmt::format("sundog-ticket-{}", rounds_++), wire::to_hex(unique_id.bytes), timeout);
  UniqueId result;
  if (!wire::from_hex(value, result.bytes)) {
    fail(Cause::kSystem,
         "the launcher ({}) garbled a value of {} characters; try another, such as `sundog run`",
         name(), 2 * sizeof result);
  }
  in_step_ = true;
  return result;
}

void Connection::close() noexcept {
  if (getpid() != owner_) return;
  // An exit must not wait for a thread that is stuck in start-up.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !std::exchange(in_step_, false)) return;
  try {
    finalize();
  } catch (const Error& error) {
    say(error.what());
  }
}

}  // namespace sundog::bootstrap
