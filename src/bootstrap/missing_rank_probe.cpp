#include "bootstrap/missing_rank_probe.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/settings.h"
#include "bootstrap/absence.h"
#include "bootstrap/node.h"

namespace sundog::bootstrap {

MissingRankProbe::MissingRankProbe(std::string_view barrier, int rank, int size, bool spans_nodes)
    : barrier_(std::hash<std::string_view>()(barrier)),
      rank_(rank),
      size_(size),
      spans_nodes_(spans_nodes),
      answer_(unix_socket(SOCK_DGRAM)) {
  // A name that is taken already answers the roll just as well.
  bind_to(answer_, name_of(rank));
}

void MissingRankProbe::await(std::chrono::milliseconds timeout,
                             const std::function<bool(Deadline)>& released) const {
  const Deadline deadline = deadline_after(timeout);
  const std::optional<std::chrono::milliseconds> stall_time =
      Settings::from_environment().stall_time;
  // Not only at the end, when the PEs that came first have given up and gone.
  const auto interval = std::min<std::chrono::milliseconds>(
      {timeout / 8, stall_time.value_or(timeout), std::chrono::seconds(1)});
  std::vector<bool> present(size_);
  present[rank_] = true;
  StallNotice stall(stall_time);
  do {
    if (released(std::min(deadline, Clock::now() + interval))) return;
    const Descriptor caller = unix_socket(SOCK_DGRAM);
    for (int rank = 0; rank < size_; rank++) {
      if (!present[rank]) present[rank] = connect_to(caller, name_of(rank));
    }
    const bool is_lowest =
        std::find(present.begin(), present.end(), true) == present.begin() + rank_;
    if (is_lowest && Clock::now() >= stall.due()) {
      stall.give(present, timeout, spans_nodes_ ? " on " + this_node().name() : "");
    }
  } while (Clock::now() < deadline);

  if (std::count(present.begin(), present.end(), true) == size_) {
    fail(Cause::kSystem,
         "all {} PEs reached the launcher's barrier, but it did not release them within {}; look "
         "for a message from the launcher",
         size_, format_seconds(timeout));
  }
  std::string who = format_absent(present);
  if (spans_nodes_)
    who = fmt::format("some that are not waiting on {} ({})", this_node().name(), who);
  throw Error(Cause::kPeer, absence_message(who, size_, timeout));
}

std::string MissingRankProbe::name_of(int rank) const {
  return fmt::format("sundog-roll-{:x}-{}", barrier_, rank);
}

}  // namespace sundog::bootstrap
