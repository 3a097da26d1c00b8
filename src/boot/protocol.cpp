#include "boot/protocol.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "boot/wire.h"
#include "sundog/version.h"

namespace sundog::boot {
namespace {

enum Verdict : std::uint64_t { kMet, kPeerFailed, kPesDisagree, kSystemFailed, kReferred };

// Leaves room for the refusals of later releases.
constexpr std::uint64_t kLastVerdict = 255;

[[noreturn]] void fail_foreign_reply() {
  fail(Cause::kSystem,
       "something other than Sundog answers at the address in the unique id; see that its maker "
       "still runs, and that all PEs have the same, new id");
}

std::string encode_reply(Verdict verdict, std::string_view content) {
  std::string reply;
  wire::put_number(reply, verdict);
  wire::put_text(reply, content);
  return reply;
}

}  // namespace

std::string own_version() { return SUNDOG_VERSION_STRING; }

std::string encode_greeting(const Greeting& greeting) {
  std::string message;
  wire::put_text(message, greeting.version);
  wire::put_number(message, greeting.rank);
  wire::put_number(message, greeting.size);
  wire::put_number(message, std::max<std::int64_t>(greeting.timeout.count(), 0));
  wire::put_text(message, greeting.card);
  wire::put_number(message, greeting.process);
  wire::put_text(message, greeting.node);
  wire::put_text(message, greeting.identity);
  wire::put_text(message, greeting.relay);
  return message;
}

std::optional<Greeting> decode_greeting(std::string_view message) {
  const auto version = wire::take_text(message);
  const auto rank = wire::take_number(message);
  const auto size = wire::take_number(message);
  const auto timeout = wire::take_number(message);
  const auto card = wire::take_text(message);
  if (!version || !rank || !size || !timeout || !card) return std::nullopt;
  if (*rank >= *size || *size > kMaxPes || *timeout > std::numeric_limits<std::int64_t>::max()) {
    return std::nullopt;
  }
  const std::uint64_t process = wire::take_number(message).value_or(0);
  const std::string_view node = wire::take_text(message).value_or("");
  const std::string_view identity = wire::take_text(message).value_or("");
  const std::string_view relay = wire::take_text(message).value_or("");
  return Greeting{std::string(*version),   static_cast<int>(*rank),
                  static_cast<int>(*size), std::chrono::milliseconds(*timeout),
                  std::string(*card),      process,
                  std::string(node),       std::string(identity),
                  std::string(relay)};
}

std::string encode_referral(const Referral& referral) {
  std::string content;
  wire::put_number(content, referral.children);
  wire::put_text(content, referral.door);
  wire::put_text(content, referral.name);
  return encode_reply(kReferred, content);
}

std::optional<Referral> take_referral(std::string& bytes) {
  std::string_view rest = bytes;
  if (wire::take_number(rest) != kReferred) return std::nullopt;
  auto content = wire::take_text(rest);
  if (!content) return std::nullopt;
  const auto children = wire::take_number(*content);
  const auto door = wire::take_text(*content);
  const auto name = wire::take_text(*content);
  if (!children || !door || !name || *children > kMaxPes) fail_foreign_reply();
  Referral referral{static_cast<int>(*children), std::string(*door), std::string(*name)};
  bytes.erase(0, bytes.size() - rest.size());
  return referral;
}

std::string encode_cards(std::span<const std::string_view> cards) {
  std::string content;
  for (const std::string_view card : cards) wire::put_text(content, card);
  return encode_reply(kMet, content);
}

std::string encode_refusal(const Error& error) {
  if (error.cause() == Cause::kPeer) return encode_reply(kPeerFailed, error.what());
  if (error.cause() == Cause::kUsage) return encode_reply(kPesDisagree, error.what());
  return encode_reply(kSystemFailed, error.what());
}

std::optional<std::vector<std::string>> decode_reply(std::string_view bytes, int size) {
  const auto verdict = wire::take_number(bytes);
  if (verdict > kLastVerdict) fail_foreign_reply();
  auto content = wire::take_text(bytes);
  if (!verdict || !content) return std::nullopt;
  if (*verdict == kPeerFailed) fail(Cause::kPeer, "{}", *content);
  if (*verdict == kPesDisagree) fail(Cause::kUsage, "{}", *content);
  if (*verdict != kMet) fail(Cause::kSystem, "{}", *content);
  std::vector<std::string> cards;
  while (const auto card = wire::take_text(*content)) cards.emplace_back(*card);
  if (std::ssize(cards) != size || !content->empty()) fail_foreign_reply();
  return cards;
}

std::string take_reply(std::string& bytes) {
  std::string_view rest = bytes;
  wire::take_number(rest);
  wire::take_text(rest);
  std::string reply = std::exchange(bytes, std::string(rest));
  reply.resize(reply.size() - bytes.size());
  return reply;
}

}  // namespace sundog::boot
