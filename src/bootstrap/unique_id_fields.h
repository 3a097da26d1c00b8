#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "bootstrap/listener.h"
#include "bootstrap/node.h"
#include "bootstrap/tcp.h"

namespace sundog::bootstrap {

// The contents of a UniqueId. Every release must find the magic and both addresses where they are,
// so that a mix of releases can meet and be reported.
struct UniqueIdFields {
  static constexpr std::array<char, 8> kMagic{'S', 'u', 'n', 'd', 'o', 'g', '\0', '\1'};

  std::array<char, 8> magic = kMagic;
  Address address{};
  // These two only explain a failure. They are cut short to fit, or padded with zeros.
  std::array<char, 40> maker{};
  std::array<char, 16> interface {};
  // Digests of the maker's node, and of the part of that which decides who shares its loopback.
  std::array<std::byte, 7> node{};
  std::array<std::byte, 7> loopback{};
  Endpoint endpoint{};  // empty if the maker is not on the network

  static UniqueIdFields from(const Node& maker, const Listener& listener,
                             std::string_view interface);

  // For a port that the user chose. Its maker is the `setting` that says so, its secret is public,
  // and its interface is set only for a link-local address. The caller fills in the endpoint.
  static UniqueIdFields fixed(std::string_view setting);
  bool is_fixed() const;
  unsigned scope() const;

  std::string maker_name() const;
  std::string interface_name() const;
  bool is_from(const Node& other) const;
  bool shares_loopback_with(const Node& other) const;
};

}  // namespace sundog::bootstrap
