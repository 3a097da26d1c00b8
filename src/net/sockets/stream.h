// A connection to a peer, as bytes that move without waiting.
#pragma once

#include <sys/uio.h>

#include <memory>

#include "bootstrap/session.h"

namespace sundog::sockets {

class Stream {
 public:
  explicit Stream(bootstrap::Session session) : session_(std::move(session)) {}

  int descriptor() const { return session_.socket.get(); }
  // For the handshake and the greeting, after which it may go on without TLS.
  bootstrap::Session& session() { return session_; }

  // Returns how many bytes it has taken. Errors are left to read(), which first gets what has come.
  std::size_t write(std::span<const iovec> pieces);
  // Whether some that it took have yet to go. Any write() sends more of them.
  bool has_output() const { return session_.tls && !session_.tls->output().empty(); }

  // Fills all of `room` unless no more has come, or the connection has ended.
  std::size_t read(std::span<char> room);
  const std::optional<std::string>& end() const { return end_; }

  // Whether the other host acknowledges in time all that it has room for.
  bool is_acknowledged() const;
  // Gives it something to acknowledge every two seconds, while no message can be sent.
  void set_probing(bool probes) const;

 private:
  std::size_t send(std::span<const iovec> pieces) const;
  std::size_t receive(std::span<char> room);
  void send_output();

  bootstrap::Session session_;
  std::optional<std::string> end_;  // the reason

  std::string short_pieces_;  // that are to share a record
  std::unique_ptr<char[]> received_;
  std::string_view undecrypted_;  // within that
};

}  // namespace sundog::sockets
