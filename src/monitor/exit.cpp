#include "monitor/exit.h"

#include <cstdlib>

#include "base/log.h"

namespace sundog {

int exit_status() {
  static int status = [] {
    on_exit([](int given, void* /*unused*/) { status = given & 0xff; }, nullptr);
    return 0;
  }();
  return status;
}

void leave_at_exit(Monitor& monitor) {
  StatusTable& status_table = monitor.status_table();
  const int status = exit_status();
  if (status != 0 && !status_table.failure() && !status_table.has_left(monitor.peers().pe)) {
    status_table.leave(Presence::kExiting);
    const Failure failure{
        .kind = Failure::Kind::kQuit,
        .status = status,
        .message = fmt::format(
            "{} is exiting with status {} while others go on; look for the cause in its output",
            monitor.peers().name_of(monitor.peers().pe), status),
        .culprit = monitor.peers().pe};
    if (monitor.declare(failure) && monitor.is_news(failure)) say(status_table.failure()->message);
  }
  // Its messages must arrive before the news that it has left.
  if (const ControlPlane* control_plane = monitor.control_plane()) control_plane->network().leave();
  status_table.leave(Presence::kExited);
}

}  // namespace sundog
