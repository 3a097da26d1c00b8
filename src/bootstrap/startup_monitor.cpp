#include "bootstrap/startup_monitor.h"

#include "base/error.h"
#include "bootstrap/protocol.h"
#include "bootstrap/socket.h"

namespace sundog::bootstrap {

StartupMonitor::StartupMonitor(Session connection, std::string unread, const char* noun)
    : connection_(std::move(connection)), unread_(std::move(unread)), noun_(noun) {}

void StartupMonitor::check(std::chrono::milliseconds patience) {
  const Deadline deadline = deadline_after(patience);
  while (connection_) {
    decode_reply(unread_, 0);  // only a refusal can come now, and this throws it once it is whole
    const Transfer outcome = connection_.receive_some(unread_, deadline);
    if (outcome == Transfer::kTimedOut) return;
    if (outcome == Transfer::kDone) continue;
    if (server_rank_) {
      fail(Cause::kPeer, "{} {} died during start-up; look for an earlier message from it", noun_,
           *server_rank_);
    }
    connection_ = {};  // a server that is no PE may end once all have met
  }
}

void StartupMonitor::finish() noexcept { close_with({&kFinished, 1}); }

void StartupMonitor::give_up(std::string_view reason) noexcept {
  if (connection_) close_with(kGaveUp + std::string(reason));
}

// If this cannot be sent, the server has gone or will take the hang-up for a death.
void StartupMonitor::close_with(std::string_view notice) noexcept {
  if (!connection_) return;
  try {
    connection_.send_all(notice, Deadline());
  } catch (const Error&) {
    // The hang-up must do.
  }
  connection_ = {};
}

}  // namespace sundog::bootstrap
