#include "bootstrap/absence.h"

#include <fmt/core.h>

namespace sundog::bootstrap {
namespace {

std::vector<int> ranks_where(const std::vector<bool>& present, bool wanted) {
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(present); rank++) {
    if (present[rank] == wanted) ranks.push_back(rank);
  }
  return ranks;
}

std::string_view has_or_have(std::span<const int> ranks) {
  return ranks.size() == 1 ? "has" : "have";
}

}  // namespace

std::string format_absent(const std::vector<bool>& present, std::string_view noun) {
  return format_ranks(noun, ranks_where(present, false));
}

std::string absence_message(std::string_view who, int size, std::chrono::milliseconds timeout,
                            std::string_view noun) {
  return fmt::format(
      "{} did not arrive within {}; all {} {}s must make this call. If they are only slow, raise "
      "SUNDOG_START_TIMEOUT",
      who, format_seconds(timeout), size, noun);
}

StallNotice::StallNotice(std::optional<std::chrono::milliseconds> stall_time, std::string_view noun)
    : stall_time_(stall_time.value_or(std::chrono::milliseconds())),
      noun_(noun),
      due_(stall_time ? deadline_after(*stall_time) : Deadline::max()) {}

void StallNotice::give(const std::vector<bool>& present, std::chrono::milliseconds timeout,
                       std::string_view doubt) {
  const std::vector<int> absent = ranks_where(present, false);
  report(ranks_where(present, true),
         absent.empty() ? "the launcher"
                        : fmt::format("{}, which {} not called init{}", format_ranks(noun_, absent),
                                      has_or_have(absent), doubt),
         timeout);
}

void StallNotice::give(int rank, std::chrono::milliseconds timeout) {
  report({&rank, 1}, "others to call init", timeout);
}

void StallNotice::report(std::span<const int> waiting, std::string_view awaited,
                         std::chrono::milliseconds timeout) {
  due_ = Deadline::max();
  say(
      fmt::format("the start-up is stalled: {} {} waited {} for {}; it gives up after {} "
                  "(SUNDOG_START_TIMEOUT)",
                  format_ranks(noun_, waiting), has_or_have(waiting), format_seconds(stall_time_),
                  awaited, format_seconds(timeout)));
}

}  // namespace sundog::bootstrap
