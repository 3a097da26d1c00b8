#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// What is said at a rendezvous: each PE sends a hello and gets one reply. Until the PE says
// that its start-up is over, a refusal may still follow. The hello and a refusal must stay
// readable by every release, so that a mix can be reported.
namespace sundog::bootstrap {

constexpr int kMaxPes = 1 << 20;

// A PE's last word: one of these, and after the second, the reason.
constexpr char kFinished = '+';
constexpr char kGaveUp = '-';

struct Hello {
  std::string version;
  int rank = 0;
  int size = 0;
  std::chrono::milliseconds timeout{};
  std::string peer_info;
  // Where the PE runs. A hello may end before these.
  std::uint64_t process = 0;
  std::string node = {};      // its name, for messages
  std::string identity = {};  // the same bytes for all PEs of a node
  std::string relay = {};     // its address, if it can pass the reply on
};

// A PE's place in the tree of relays. It precedes the reply, or stands in its place.
struct Redirect {
  int children = 0;
  std::string address = {};  // of the PE that has the reply; empty if that follows
  std::string name = {};     // of that PE, for messages
};

[[noreturn]] void fail_foreign_reply();

// This release, as a hello gives it.
std::string own_version();

std::string encode_hello(const Hello& hello);
std::optional<Hello> decode_hello(std::string_view message);

std::string encode_redirect(const Redirect& redirect);
// Removes a whole redirect from the front of `bytes`, if there is one.
std::optional<Redirect> take_redirect(std::string& bytes);

std::string encode_peer_infos(std::span<const std::string_view> peer_infos);
std::string encode_refusal(const Error& error);

// The `size` peer infos in a reply, or nothing while part of it has yet to arrive. Throws a
// refusal, and if the bytes are no reply at all.
std::optional<std::vector<std::string>> decode_reply(std::string_view bytes, int size);
// Removes a whole reply from the front of `bytes`, and returns it.
std::string take_reply(std::string& bytes);

}  // namespace sundog::bootstrap
