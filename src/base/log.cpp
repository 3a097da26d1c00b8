#include "base/log.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace sundog {

void say(std::string_view text) {
  // Not through stdio: its lock may be held by the thread that is stuck.
  const std::string line = fmt::format("sundog: {}\n", text);
  while (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EINTR) {
  }
}

std::string format_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; unit++) value /= 1024;
  return fmt::format("{:.4g} {}", value, kUnits.at(unit));
}

}  // namespace sundog
