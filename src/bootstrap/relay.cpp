#include "bootstrap/relay.h"

#include "base/bytes.h"

namespace sundog::bootstrap {
namespace {

struct RelayAddress {
  Address address;
  Endpoint endpoint;
};

}  // namespace

std::string Relay::address() const {
  return encode(RelayAddress{listener_.address(), listener_.endpoint()});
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
  const RelayAddress parent = take<RelayAddress>(address).value_or(RelayAddress{});
  Call made{parent.endpoint, dial(parent.endpoint, deadline)};
  if (made.dialled.connection) {
    const std::string request = encode_request(parent.address, {});
    std::string_view unsent = request;
    send_all(made.dialled.connection.get(), unsent, deadline);
  }
  return made;
}

}  // namespace sundog::bootstrap
