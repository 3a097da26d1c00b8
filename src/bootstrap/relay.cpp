#include "bootstrap/relay.h"

#include <cstring>

namespace sundog::bootstrap {
namespace {

struct Door {
  Address address;
  Endpoint endpoint;
};

}  // namespace

std::string Relay::address() const {
  const Door address{listener_.address(), listener_.endpoint()};
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

void Relay::serve(std::string_view reply, int callers, Deadline deadline) {
  while (callers > 0) {
    if (const std::optional<Request> request = listener_.next()) {
      std::string_view unsent = reply;
      send_all(request->connection.get(), unsent, deadline);
      callers--;
    } else if (std::vector<pollfd> sockets = listener_.sockets();
               Clock::now() >= deadline || !await_any(sockets, deadline)) {
      break;
    }
  }
  listener_.close();
}

Relay::Call Relay::call(std::string_view address, Deadline deadline) {
  Door parent{};
  std::memcpy(static_cast<void*>(&parent), address.data(), std::min(address.size(), sizeof parent));
  Call made{parent.endpoint, dial(parent.endpoint, deadline)};
  if (made.dialled.connection) {
    const std::string request = encode_request(parent.address, {});
    std::string_view unsent = request;
    send_all(made.dialled.connection.get(), unsent, deadline);
  }
  return made;
}

}  // namespace sundog::bootstrap
