#include "boot/absence.h"

#include <fmt/core.h>

#include <algorithm>

namespace sundog::boot {

std::string format_seconds(std::chrono::milliseconds time) {
  return fmt::format("{:g} s", std::chrono::duration<double>(time).count());
}

std::string format_absent(const std::vector<bool>& present) {
  constexpr int kMaxRanges = 32;
  const auto begin = present.begin();
  const auto end = present.end();
  std::string text = std::count(begin, end, false) == 1 ? "PE " : "PEs ";
  auto first = std::find(begin, end, false);
  for (int ranges = 0; first != end; ranges++) {
    if (ranges == kMaxRanges) {
      return fmt::format("{} and {} more", text, std::count(first, end, false));
    }
    const auto past = std::find(first, end, true);
    text += fmt::format("{}{}", ranges > 0 ? ", " : "", first - begin);
    if (past - first > 1) text += fmt::format("-{}", past - begin - 1);
    first = std::find(past, end, false);
  }
  return text;
}

std::string absence_message(std::string_view who, int size, std::chrono::milliseconds timeout) {
  return fmt::format(
      "{} did not arrive within {}; all {} PEs must make this call. If they are only slow, raise "
      "SUNDOG_START_TIMEOUT",
      who, format_seconds(timeout), size);
}

}  // namespace sundog::boot
