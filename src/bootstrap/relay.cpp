#include "bootstrap/relay.h"

#include "base/bytes.h"

namespace sundog::bootstrap {

std::string Relay::address() const { return encode(listener_.endpoint()); }

void Relay::serve(std::string_view reply, int callers, Deadline deadline) {
  while (callers > 0) {
    if (std::optional<Request> request = listener_.next()) {
      std::string_view unsent = reply;
      request->connection.send_all(unsent, deadline);
      callers--;
    } else if (std::vector<pollfd> sockets = listener_.sockets();
               Clock::now() >= deadline || !await_any(sockets, deadline)) {
      break;
    }
  }
  listener_.close();
}

Relay::Call Relay::call(std::string_view address, std::string_view key, Deadline deadline) {
  const Endpoint parent = take<Endpoint>(address).value_or(Endpoint{});
  Dialled dialled = dial(parent, deadline);
  if (!dialled.connection) return {parent, {}, dialled.error};
  Session connection = Session::to_server(std::move(dialled.connection), key);
  const std::string request = encode_request({});
  std::string_view unsent = request;
  connection.send_all(unsent, deadline);
  return {parent, std::move(connection), 0};
}

}  // namespace sundog::bootstrap
