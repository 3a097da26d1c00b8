#include "cuda/sharing/peer_link.h"

#include "base/bytes.h"

namespace sundog::cuda {

bool PeerLink::send(const MappingMessage& message, const Descriptor& enclosed) const {
  const std::string record = encode(message);
  std::string_view unsent = record;
  return bootstrap::send_all(socket(), unsent, {}, enclosed.get()) == bootstrap::Transfer::kDone;
}

std::optional<MappingMessage> PeerLink::receive(Descriptor& enclosed) const {
  std::string record;
  bootstrap::receive_some(socket(), record, {}, &enclosed);
  std::string_view bytes = record;
  return take<MappingMessage>(bytes);
}

}  // namespace sundog::cuda
