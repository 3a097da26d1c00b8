#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

namespace sundog::bootstrap {

// Where a process runs. Nodes are equal for exactly those processes that can pass each other
// descriptors, and so share memory. Plain data without padding, fit for a peer info.
struct Node {
  struct Identity {
    std::array<std::byte, 16> boot{};  // the kernel's, as hosts may share a name
    std::uint64_t network = 0;         // the namespace, which bounds the names of Unix sockets
    std::uint32_t user = 0;
    std::int32_t pretend = -1;  // the number from `sundog run --nodes`, if any

    auto operator<=>(const Identity&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  Identity identity;
  std::array<char, 64> host{};  // padded with zeros; containers of one node may differ in it

  // For messages: "gpu7", or "gpu7/node 1" for a pretend node.
  std::string name() const;

  bool operator==(const Node& other) const { return identity == other.identity; }
  auto operator<=>(const Node& other) const { return identity <=> other.identity; }
};

Node this_node();

}  // namespace sundog::bootstrap
