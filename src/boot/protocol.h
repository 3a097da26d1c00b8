#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// What is said at a rendezvous: each PE sends a greeting and gets one reply. Until the PE says
// that its start-up is over, a refusal may still follow. The greeting and a refusal must stay
// readable by every release, so that a mix can be reported.
namespace sundog::boot {

constexpr int kMaxPes = 1 << 20;

// A PE's last word: one of these, and after the second, the reason.
constexpr char kFinished = '+';
constexpr char kGaveUp = '-';

struct Greeting {
  std::string version;
  int rank = 0;
  int size = 0;
  std::chrono::milliseconds timeout{};
  std::string card;
  // Where the PE runs. A greeting may end before these.
  std::uint64_t process = 0;
  std::string node = {};      // its name, for messages
  std::string identity = {};  // the same bytes for all PEs of a node
  std::string relay = {};     // its door, if it can pass the reply on
};

// A PE's place in the tree of relays. It precedes the reply, or stands in its place.
struct Referral {
  int children = 0;
  std::string door = {};  // of the PE that has the reply; empty if that follows
  std::string name = {};  // of that PE, for messages
};

// This release, as a greeting gives it.
std::string own_version();

std::string encode_greeting(const Greeting& greeting);
std::optional<Greeting> decode_greeting(std::string_view message);

std::string encode_referral(const Referral& referral);
// Removes a whole referral from the front of `bytes`, if there is one.
std::optional<Referral> take_referral(std::string& bytes);

std::string encode_cards(std::span<const std::string_view> cards);
std::string encode_refusal(const Error& error);

// The `size` cards in a reply, or nothing while part of it has yet to arrive. Throws a refusal, and
// if the bytes are no reply at all.
std::optional<std::vector<std::string>> decode_reply(std::string_view bytes, int size);
// Removes a whole reply from the front of `bytes`, and returns it.
std::string take_reply(std::string& bytes);

}  // namespace sundog::boot
