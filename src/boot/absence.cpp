#include "boot/absence.h"

#include <fmt/core.h>

namespace sundog::boot {

std::string format_absent(const std::vector<bool>& present) {
  std::vector<int> absent;
  for (int rank = 0; rank < std::ssize(present); rank++) {
    if (!present[rank]) absent.push_back(rank);
  }
  return format_ranks("PE", absent);
}

std::string absence_message(std::string_view who, int size, std::chrono::milliseconds timeout) {
  return fmt::format(
      "{} did not arrive within {}; all {} PEs must make this call. If they are only slow, raise "
      "SUNDOG_START_TIMEOUT",
      who, format_seconds(timeout), size);
}

}  // namespace sundog::boot
