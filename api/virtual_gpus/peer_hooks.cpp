// Devices of one GPU are the best of peers, and those of two are as their GPUs are.
#include "api/virtual_gpus/hooks.h"

namespace sundog::virtual_gpus {
namespace {

constexpr int kMost = VirtualGpuTable::kMostDevices;
constinit std::array<std::array<std::atomic<bool>, kMost>, kMost> are_enabled = {};

bool share_a_gpu(int ordinal, int peer) {
  return is_visible(ordinal) && ordinal != peer &&
         real_ordinal_of(ordinal) == real_ordinal_of(peer);
}

int switch_peer(int ordinal, int peer, bool enables) {
  if (peer == ordinal) return kInvalidDevice;
  if (!share_a_gpu(ordinal, peer)) {
    return enables ? real<"cuCtxEnablePeerAccess">(context_of(peer), 0)
                   : real<"cuCtxDisablePeerAccess">(context_of(peer));
  }
  if (are_enabled[ordinal][peer].exchange(enables) != enables) return kSuccess;
  return enables ? kPeerAccessAlreadyEnabled : kPeerAccessNotEnabled;
}

}  // namespace

void disable_peers_of(int ordinal) {
  for (int peer = 0; peer < kMost; peer++)
    are_enabled[ordinal][peer] = are_enabled[peer][ordinal] = false;
}

int can_access_peer(const Real& next, int* can, int ordinal, int peer) {
  require(next(can, real_ordinal_of(ordinal), real_ordinal_of(peer)));
  if (share_a_gpu(ordinal, peer)) *can = 1;
  return kSuccess;
}

int get_peer_attribute(const Real& next, int* value, int attribute, int ordinal, int peer) {
  constexpr int kAccess = 2;
  constexpr int kArrayAccess = 4;  // and native atomics between the two
  if (!share_a_gpu(ordinal, peer) || value == nullptr) {
    return next(value, attribute, real_ordinal_of(ordinal), real_ordinal_of(peer));
  }
  *value = attribute >= kAccess && attribute <= kArrayAccess ? 1 : 0;
  return kSuccess;
}

int get_peer_atomics(const Real& next, unsigned* capabilities, const int* operations,
                     unsigned count, int ordinal, int peer) {
  if (share_a_gpu(ordinal, peer)) return refuse(next);
  return next(capabilities, operations, count, real_ordinal_of(ordinal), real_ordinal_of(peer));
}

int enable_peer(const Real& /*next*/, int peer, unsigned flags) {
  return flags == 0 ? switch_peer(bind_current_device(), peer, true) : kInvalidValue;
}

int disable_peer(const Real& /*next*/, int peer) {
  return switch_peer(bind_current_device(), peer, false);
}

int enable_peer_context(const Real& next, Context peer, unsigned flags) {
  const int ordinal = ordinal_of(current_context());
  return share_a_gpu(ordinal, ordinal_of(peer)) ? switch_peer(ordinal, ordinal_of(peer), true)
                                                : next(peer, flags);
}

int disable_peer_context(const Real& next, Context peer) {
  const int ordinal = ordinal_of(current_context());
  return share_a_gpu(ordinal, ordinal_of(peer)) ? switch_peer(ordinal, ordinal_of(peer), false)
                                                : next(peer);
}

// This one also follows the earlier work of both devices.
int copy_to_peer(const Real& /*next*/, Address dest, int dest_ordinal, Address source,
                 int source_ordinal, std::size_t bytes) {
  bind_current_device();
  return real<"cuMemcpyPeer">(dest, context_of(dest_ordinal), source, context_of(source_ordinal),
                              bytes);
}

// Addresses are unique across contexts, so they say enough.
int copy_to_peer_on_stream(const Real& next, Address dest, int dest_ordinal, Address source,
                           int source_ordinal, std::size_t bytes, Stream stream) {
  constexpr int kByAddresses = 4;  // cudaMemcpyDefault
  if (!is_visible(dest_ordinal) || !is_visible(source_ordinal)) return kInvalidDevice;
  return real<"cudaMemcpyAsync">.in(next.runtime())(dest, source, bytes, kByAddresses, stream);
}

int copy_box_to_peer(const Real& next, const PeerCopy* copy, Stream stream) {
  if (copy == nullptr) return kInvalidValue;
  PeerCopy between_gpus = *copy;
  between_gpus.source.ordinal = real_ordinal_of(copy->source.ordinal);
  between_gpus.dest.ordinal = real_ordinal_of(copy->dest.ordinal);
  return next(&between_gpus, stream);
}

}  // namespace sundog::virtual_gpus
