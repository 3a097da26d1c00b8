// The socket on which two ranks ask each other to map and unmap their allocations.
#pragma once

#include <deque>
#include <optional>

#include "bootstrap/socket.h"
#include "cuda/driver.h"

namespace sundog::cuda {

struct MappingMessage {
  enum Kind : std::uint64_t {
    kOpenHandle,  // of memory from cudaMalloc
    kImport,      // the descriptor that comes along, of memory from cuMemCreate
    kUnmap,
    kReply,  // to any of those
  };

  Kind kind = kReply;
  std::uint64_t id = 0;       // the owner's name for the allocation
  std::uint64_t address = 0;  // the owner's, or in a reply the peer's: 0 if it has not mapped it
  std::uint64_t bytes = 0;
  std::uint64_t reservation = 0;  // the addresses that an import lies among
  std::uint64_t reservation_bytes = 0;
  IpcHandle handle = {};
};

// Never waits. One thread receives, and any may send.
class PeerLink {
 public:
  // So many requests and replies always fit the socket.
  static constexpr int kMaxUnanswered = 32;

  PeerLink() = default;
  explicit PeerLink(Descriptor socket) : socket_(std::move(socket)) {}

  int socket() const { return socket_.get(); }

  bool send(const MappingMessage& message, const Descriptor& enclosed = {}) const;
  // For a socket that is ready. Nothing comes of one whose peer has closed it.
  std::optional<MappingMessage> receive(Descriptor& enclosed) const;

 private:
  Descriptor socket_;
};

}  // namespace sundog::cuda
