#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "bootstrap/socket.h"

namespace sundog::bootstrap {

// "PE 2" or "PEs 2, 5-7": the ranks for which `present` is false.
std::string format_absent(const std::vector<bool>& present, std::string_view noun = "PE");

// The message for a start-up at which `who` did not arrive.
std::string absence_message(std::string_view who, int size, std::chrono::milliseconds timeout,
                            std::string_view noun = "PE");

// Reports, once, a start-up that has waited for long. The time counts from construction.
class StallNotice {
 public:
  // With no `stall_time` it is never due. `noun` is "PE" or "rank".
  explicit StallNotice(std::optional<std::chrono::milliseconds> stall_time,
                       std::string_view noun = "PE");

  Deadline due() const { return due_; }

  // `doubt` is what else may keep those who are not `present`, as in " or cannot connect".
  void give(const std::vector<bool>& present, std::chrono::milliseconds timeout,
            std::string_view doubt = {});

  // For a `rank` that cannot see who else is there.
  void give(int rank, std::chrono::milliseconds timeout);

 private:
  void report(std::span<const int> waiting, std::string_view awaited,
              std::chrono::milliseconds timeout);

  std::chrono::milliseconds stall_time_;
  std::string_view noun_;
  Deadline due_;
};

}  // namespace sundog::bootstrap
