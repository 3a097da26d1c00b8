// Why a world cannot go on. The first failure to be declared stands for all its PEs.
#pragma once

#include <string>

#include "base/error.h"
#include "net/peer_table.h"

namespace sundog {

struct Failure {
  enum class Kind : int {
    kError,  // a wrong call, or a refusal by the system
    kDeath,  // a PE vanished
    kDeadlock,
    kQuit,  // a PE exited with a status other than 0
    kExit,  // a PE ended the job on purpose
  };

  Kind kind = Kind::kError;
  int status = 1;  // for the job to exit with
  std::string message;
  Cause cause = Cause::kPeer;
  int culprit = -1;  // if set, the message is to go on with what the other PEs were waiting for
};

// "PE 2: call: what went wrong"
inline Failure failure_in(const PeerTable& peers, std::string_view call,
                          const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return {.message = fmt::format("{}: {}: {}", peers.name_of(peers.pe), call, error.what()),
          .cause = ours != nullptr ? ours->cause() : Cause::kSystem};
}

inline Failure death_of(const PeerTable& peers, int pe) {
  return {.kind = Failure::Kind::kDeath,
          .message = fmt::format(
              "{} has died: it crashed or was killed; look for the cause in its output{}",
              peers.name_of(pe), peers.domains.maps(pe) ? "" : ", on " + peers.node_of(pe)),
          .culprit = pe};
}

}  // namespace sundog
