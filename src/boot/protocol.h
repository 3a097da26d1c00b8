#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "boot/host.h"
#include "boot/listener.h"

// What is said at a rendezvous: each PE sends a greeting and gets one reply. The ticket's layout,
// the greeting and a refusal must stay readable by every release, so that a mix can be reported.
namespace sundog::boot {

constexpr int kMaxPes = 1 << 20;

// The contents of a Ticket.
struct Invitation {
  static constexpr std::array<char, 8> kMagic{'S', 'u', 'n', 'd', 'o', 'g', '\0', '\1'};

  std::array<char, 8> magic = kMagic;
  Address address{};
  HostName host{};                       // padded with zeros; used only to explain a failure
  std::array<std::byte, 24> reserved{};  // zeros, with room for an IPv6 address, scope and port
};

struct Greeting {
  std::string version;
  int rank = 0;
  int size = 0;
  std::chrono::milliseconds timeout{};
  std::string card;
};

// This release, as a greeting gives it.
std::string own_version();

std::string encode_greeting(const Greeting& greeting);
std::optional<Greeting> decode_greeting(std::string_view message);

std::string encode_cards(std::span<const std::string_view> cards);
std::string encode_refusal(const Error& error);

// The cards in a reply, or nothing while part of it has yet to arrive. Throws a refusal.
std::optional<std::vector<std::string>> decode_reply(std::string_view bytes);

}  // namespace sundog::boot
