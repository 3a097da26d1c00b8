#include "net/sockets/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <system_error>

namespace sundog::sockets {
namespace {

// Encrypted bytes go to the kernel, and come from it, while they are still in the L2 cache.
constexpr std::size_t kBytesAtOnce = 128 << 10;
// To copy less than this is cheaper than a TLS record of its own.
constexpr std::size_t kShortPiece = 2 << 10;

}  // namespace

std::size_t Stream::send(std::span<const iovec> pieces) const {
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(pieces.data());
  message.msg_iovlen = pieces.size();
  return std::max<ssize_t>(sendmsg(descriptor(), &message, MSG_DONTWAIT | MSG_NOSIGNAL), 0);
}

void Stream::send_output() {
  const std::string_view output = session_.tls->output();
  const iovec piece{const_cast<char*>(output.data()), output.size()};
  if (!output.empty()) session_.tls->remove_output(send({&piece, 1}));
}

std::size_t Stream::write(std::span<const iovec> pieces) {
  if (!session_.tls) return send(pieces);
  send_output();
  if (has_output()) return 0;
  const auto encrypt_short_pieces = [&] {
    session_.tls->encrypt(short_pieces_);
    short_pieces_.clear();
  };
  std::size_t taken = 0;
  for (const iovec& piece : pieces) {
    const std::string_view bytes(static_cast<const char*>(piece.iov_base),
                                 std::min(piece.iov_len, kBytesAtOnce));
    taken += bytes.size();
    if (bytes.size() < kShortPiece) {
      short_pieces_ += bytes;
    } else {
      encrypt_short_pieces();
      session_.tls->encrypt(bytes);
    }
    if (taken >= kBytesAtOnce) break;
  }
  encrypt_short_pieces();
  send_output();
  return taken;
}

std::size_t Stream::receive(std::span<char> room) {
  const ssize_t bytes = recv(descriptor(), room.data(), room.size(), MSG_DONTWAIT);
  if (bytes == 0) end_ = "its connection was closed";
  if (bytes < 0 && errno != EAGAIN && errno != EINTR) end_ = std::generic_category().message(errno);
  return std::max<ssize_t>(bytes, 0);
}

std::size_t Stream::read(std::span<char> room) {
  if (!session_.tls) return receive(room);
  if (!received_) received_ = std::make_unique_for_overwrite<char[]>(kBytesAtOnce);
  std::size_t filled = 0;
  for (bool may_have_more = true; may_have_more && filled < room.size();) {
    if (undecrypted_.empty()) {
      undecrypted_ = {received_.get(), receive({received_.get(), kBytesAtOnce})};
      may_have_more = undecrypted_.size() == kBytesAtOnce;
    }
    const std::optional<std::size_t> bytes =
        session_.tls->decrypt(undecrypted_, room.subspan(filled));
    if (!bytes) {
      end_ = "what it sent was changed on the way";
      break;
    }
    filled += *bytes;
  }
  return filled;
}

void Stream::set_probing(bool probes) const {
  const auto set = [&](int level, int option, int value) {
    setsockopt(descriptor(), level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set(IPPROTO_TCP, TCP_KEEPCNT, 127);  // the most, since the engine decides when to give up
  set(SOL_SOCKET, SO_KEEPALIVE, probes ? 1 : 0);
}

// A host whose buffer is full is probed, and one probe may be on its way.
bool Stream::is_acknowledged() const {
  tcp_info info{};
  socklen_t length = sizeof info;
  if (getsockopt(descriptor(), IPPROTO_TCP, TCP_INFO, &info, &length) != 0)
    return errno == EOPNOTSUPP;
  return info.tcpi_state == TCP_ESTABLISHED && info.tcpi_retransmits == 0 && info.tcpi_probes < 2;
}

}  // namespace sundog::sockets
