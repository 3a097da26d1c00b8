#pragma once

#include <unistd.h>

#include <mutex>
#include <string>

#include "bootstrap/launcher.h"

namespace sundog::bootstrap {

// A launcher that this process speaks to itself. There is one conversation for the whole process,
// whatever its threads, faces and worlds, and the process's children have no part in it.
class Connection : public Launcher {
 public:
  UniqueId broadcast(const UniqueId& unique_id, std::chrono::milliseconds timeout) final;

  // Tells the launcher that this process is ending well, if the conversation is fit for that.
  void close() noexcept;

 private:
  // Rank 0 publishes `value` under `key`, which is new, and every rank returns it.
  virtual std::string exchange(const std::string& key, const std::string& value,
                               std::chrono::milliseconds timeout) = 0;
  virtual void finalize() = 0;

  const pid_t owner_ = getpid();
  std::mutex mutex_;
  int rounds_ = 0;
  bool in_step_ = true;  // false once an exchange has failed half-way, or after close
};

}  // namespace sundog::bootstrap
