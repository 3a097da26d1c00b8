#include "boot/protocol.h"

#include <algorithm>
#include <limits>

#include "boot/wire.h"
#include "sundog/version.h"

namespace sundog::boot {
namespace {

enum Verdict : std::uint64_t { kMet, kPeerFailed, kPesDisagree, kSystemFailed };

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
  return Greeting{std::string(*version), static_cast<int>(*rank), static_cast<int>(*size),
                  std::chrono::milliseconds(*timeout), std::string(*card)};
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

std::optional<std::vector<std::string>> decode_reply(std::string_view bytes) {
  const auto verdict = wire::take_number(bytes);
  auto content = wire::take_text(bytes);
  if (!verdict || !content) return std::nullopt;
  if (*verdict == kPeerFailed) fail(Cause::kPeer, "{}", *content);
  if (*verdict == kPesDisagree) fail(Cause::kUsage, "{}", *content);
  if (*verdict != kMet) fail(Cause::kSystem, "{}", *content);
  std::vector<std::string> cards;
  while (const auto card = wire::take_text(*content)) cards.emplace_back(*card);
  return cards;
}

}  // namespace sundog::boot
