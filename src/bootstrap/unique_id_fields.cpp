#include "bootstrap/unique_id_fields.h"

#include <net/if.h>

#include <cstring>

namespace sundog::bootstrap {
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

UniqueIdFields UniqueIdFields::from(const Node& maker, const Listener& listener,
                                    std::string_view interface) {
  UniqueIdFields fields{.address = listener.address(),
                        .node = digest(maker.identity),
                        .loopback = loopback_digest(maker),
                        .endpoint = listener.endpoint()};
  maker.name().copy(fields.maker.data(), fields.maker.size());
  interface.copy(fields.interface.data(), fields.interface.size());
  return fields;
}

UniqueIdFields UniqueIdFields::fixed(std::string_view setting) {
  UniqueIdFields fields;
  std::memcpy(fields.address.secret.data(), kMagic.data(), kMagic.size());
  setting.copy(fields.maker.data(), fields.maker.size());
  return fields;
}

bool UniqueIdFields::is_fixed() const {
  return magic == kMagic && address.place == Address().place;
}

unsigned UniqueIdFields::scope() const {
  return is_fixed() && interface[0] != 0 ? if_nametoindex(interface_name().c_str()) : 0;
}

std::string UniqueIdFields::maker_name() const { return text_of(maker); }

std::string UniqueIdFields::interface_name() const { return text_of(interface); }

bool UniqueIdFields::is_from(const Node& other) const { return node == digest(other.identity); }

bool UniqueIdFields::shares_loopback_with(const Node& other) const {
  return loopback == loopback_digest(other);
}

}  // namespace sundog::bootstrap
