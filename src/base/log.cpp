#include "base/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/per_process.h"

namespace sundog {
namespace {

std::atomic<int> narration = STDERR_FILENO;

// Not through stdio: its lock may be held by the thread that is stuck.
void write_line(int fd, std::string_view text) {
  const std::string line = fmt::format("sundog: {}\n", text);
  while (write(fd, line.data(), line.size()) < 0 && errno == EINTR) {
  }
}

std::string expand_path(std::string_view pattern) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::string path;
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    if (pattern.starts_with("%h") || pattern.starts_with("%p")) {
      pattern.remove_prefix(1);
      path += pattern.front() == 'h' ? host.data() : std::to_string(getpid());
    } else {
      path += pattern.front();
    }
  }
  return path;
}

}  // namespace

void say(std::string_view text) { write_line(STDERR_FILENO, text); }

void warn_once(const std::string& text) {
  struct Warnings {
    std::mutex mutex;
    std::set<std::string> given;
  };
  auto& warnings = per_process<Warnings>();
  const std::lock_guard lock(warnings.mutex);
  if (warnings.given.insert(text).second) say(text);
}

void narrate(std::string_view text) { write_line(narration, text); }

void narrate_to(std::string_view pattern) {
  const std::string path = expand_path(pattern);
  // Without O_NONBLOCK, a named pipe that nobody reads would hold the job up.
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    return warn_once(fmt::format(
        "cannot write the log to \"{}\": {}; the job goes on without that file", path, cause));
  }
  // A later file takes over the number of the first, which another thread may be writing to.
  int current = STDERR_FILENO;
  if (narration.compare_exchange_strong(current, file.get())) {
    file.release();
  } else {
    dup3(file.get(), current, O_CLOEXEC);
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

std::string format_seconds(std::chrono::milliseconds time) {
  return fmt::format("{:g} s", std::chrono::duration<double>(time).count());
}

std::string format_ranks(std::string_view noun, std::span<const int> ranks) {
  constexpr int kMaxRanges = 32;
  std::string text = fmt::format("{}{} ", noun, ranks.size() == 1 ? "" : "s");
  for (int ranges = 0; !ranks.empty(); ranges++) {
    if (ranges == kMaxRanges) return fmt::format("{} and {} more", text, ranks.size());
    std::size_t length = 1;
    while (length < ranks.size() && ranks[length] == ranks[length - 1] + 1) length++;
    text += fmt::format("{}{}", ranges > 0 ? ", " : "", ranks[0]);
    if (length > 1) text += fmt::format("-{}", ranks[length - 1]);
    ranks = ranks.subspan(length);
  }
  return text;
}

}  // namespace sundog
