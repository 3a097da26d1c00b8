// A connection to another process: a Unix socket as it is, or TCP under TLS.
#pragma once

#include "base/not_inherited.h"
#include "bootstrap/socket.h"
#include "bootstrap/tls.h"

namespace sundog::bootstrap {

struct Session {
  NotInherited socket;
  std::optional<Tls> tls = {};
  bool is_foreign = false;  // the other end has sent what no holder of the key would

  static Session to_server(Descriptor connected, std::string_view key) {
    return {std::move(connected), Tls(Tls::Role::kClient, key)};
  }

  explicit operator bool() const { return static_cast<bool>(socket); }

  // As those of socket.h, after any handshake. One that has timed out may be called again, and a
  // foreign end counts as a hang-up.
  Transfer send_all(std::string_view& bytes, Deadline deadline);
  Transfer receive_some(std::string& bytes, Deadline deadline, Descriptor* enclosed = nullptr);

 private:
  Transfer flush(Deadline deadline);
  Transfer receive_and_decrypt(std::string& bytes, Deadline deadline);
};

}  // namespace sundog::bootstrap
