#include "boot/invitation.h"

#include <net/if.h>

#include <cstring>

namespace sundog::boot {
namespace {

// FNV-1a. Unlike std::hash, it is the same in every build.
std::array<std::byte, 7> digest(const Node::Identity& identity) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : std::as_bytes(std::span(&identity, 1))) {
    hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  }
  std::array<std::byte, 7> result{};
  for (std::byte& byte : result) byte = static_cast<std::byte>(hash >>= 8);
  return result;
}

std::array<std::byte, 7> loopback_digest(const Node& node) {
  return digest({.boot = node.identity.boot, .network = node.identity.network});
}

std::string text_of(std::span<const char> padded) {
  return {padded.data(), strnlen(padded.data(), padded.size())};
}

}  // namespace

Invitation Invitation::from(const Node& maker, const Listener& listener,
                            std::string_view interface) {
  Invitation invitation{.address = listener.address(),
                        .node = digest(maker.identity),
                        .loopback = loopback_digest(maker),
                        .endpoint = listener.endpoint()};
  maker.name().copy(invitation.maker.data(), invitation.maker.size());
  interface.copy(invitation.interface.data(), invitation.interface.size());
  return invitation;
}

Invitation Invitation::fixed(std::string_view setting) {
  Invitation invitation;
  std::memcpy(invitation.address.secret.data(), kMagic.data(), kMagic.size());
  setting.copy(invitation.maker.data(), invitation.maker.size());
  return invitation;
}

bool Invitation::is_fixed() const { return magic == kMagic && address.place == Address().place; }

unsigned Invitation::scope() const {
  return is_fixed() && interface[0] != 0 ? if_nametoindex(interface_name().c_str()) : 0;
}

std::string Invitation::maker_name() const { return text_of(maker); }

std::string Invitation::interface_name() const { return text_of(interface); }

bool Invitation::is_from(const Node& other) const { return node == digest(other.identity); }

bool Invitation::shares_loopback_with(const Node& other) const {
  return loopback == loopback_digest(other);
}

}  // namespace sundog::boot
