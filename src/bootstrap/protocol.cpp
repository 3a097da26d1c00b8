#include "bootstrap/protocol.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "bootstrap/wire.h"
#include "sundog/version.h"

namespace sundog::bootstrap {
namespace {

enum ReplyCode : std::uint64_t { kMet, kPeerFailed, kPesDisagree, kSystemFailed, kRedirected };

// Leaves room for the refusals of later releases.
constexpr std::uint64_t kLastReplyCode = 255;

std::string encode_reply(ReplyCode code, std::string_view content) {
  std::string reply;
  wire::put_number(reply, code);
  wire::put_text(reply, content);
  return reply;
}

}  // namespace

void fail_foreign_reply() {
  fail(Cause::kSystem,
       "something other than Sundog answers at the address in the unique id; see that its maker "
       "still runs, and that all have the same, new id");
}

std::string own_version() { return SUNDOG_VERSION_STRING; }

std::string encode_hello(const Hello& hello) {
  std::string message;
  wire::put_text(message, hello.version);
  wire::put_number(message, hello.rank);
  wire::put_number(message, hello.size);
  wire::put_number(message, std::max<std::int64_t>(hello.timeout.count(), 0));
  wire::put_text(message, hello.peer_info);
  wire::put_number(message, hello.process);
  wire::put_text(message, hello.node);
  wire::put_text(message, hello.identity);
  wire::put_text(message, hello.relay);
  return message;
}

std::optional<Hello> decode_hello(std::string_view message) {
  const auto version = wire::take_text(message);
  const auto rank = wire::take_number(message);
  const auto size = wire::take_number(message);
  const auto timeout = wire::take_number(message);
  const auto peer_info = wire::take_text(message);
  const auto process = wire::take_number(message);
  const auto node = wire::take_text(message);
  const auto identity = wire::take_text(message);
  const auto relay = wire::take_text(message);
  if (!version || !rank || !size || !timeout || !peer_info || !process || !node || !identity ||
      !relay)
    return std::nullopt;
  if (*rank >= *size || *size > kMaxPes || *timeout > std::numeric_limits<std::int64_t>::max()) {
    return std::nullopt;
  }
  return Hello{std::string(*version),   static_cast<int>(*rank),
               static_cast<int>(*size), std::chrono::milliseconds(*timeout),
               std::string(*peer_info), *process,
               std::string(*node),      std::string(*identity),
               std::string(*relay)};
}

std::string encode_redirect(const Redirect& redirect) {
  std::string content;
  wire::put_number(content, redirect.children);
  wire::put_text(content, redirect.address);
  wire::put_text(content, redirect.name);
  return encode_reply(kRedirected, content);
}

std::optional<Redirect> take_redirect(std::string& bytes) {
  std::string_view rest = bytes;
  if (wire::take_number(rest) != kRedirected) return std::nullopt;
  auto content = wire::take_text(rest);
  if (!content) return std::nullopt;
  const auto children = wire::take_number(*content);
  const auto address = wire::take_text(*content);
  const auto name = wire::take_text(*content);
  if (!children || !address || !name || *children > kMaxPes) fail_foreign_reply();
  Redirect redirect{static_cast<int>(*children), std::string(*address), std::string(*name)};
  bytes.erase(0, bytes.size() - rest.size());
  return redirect;
}

std::string encode_peer_infos(std::span<const std::string_view> peer_infos) {
  std::string content;
  for (const std::string_view peer_info : peer_infos) wire::put_text(content, peer_info);
  return encode_reply(kMet, content);
}

std::string encode_refusal(const Error& error) {
  if (error.cause() == Cause::kPeer) return encode_reply(kPeerFailed, error.what());
  if (error.cause() == Cause::kUsage) return encode_reply(kPesDisagree, error.what());
  return encode_reply(kSystemFailed, error.what());
}

std::optional<std::vector<std::string>> decode_reply(std::string_view bytes, int size) {
  const auto code = wire::take_number(bytes);
  if (code > kLastReplyCode) fail_foreign_reply();
  auto content = wire::take_text(bytes);
  if (!code || !content) return std::nullopt;
  if (*code == kPeerFailed) fail(Cause::kPeer, "{}", *content);
  if (*code == kPesDisagree) fail(Cause::kUsage, "{}", *content);
  if (*code != kMet) fail(Cause::kSystem, "{}", *content);
  std::vector<std::string> peer_infos;
  while (const auto peer_info = wire::take_text(*content)) peer_infos.emplace_back(*peer_info);
  if (std::ssize(peer_infos) != size || !content->empty()) fail_foreign_reply();
  return peer_infos;
}

std::string take_reply(std::string& bytes) {
  std::string_view rest = bytes;
  wire::take_number(rest);
  wire::take_text(rest);
  std::string reply = std::exchange(bytes, std::string(rest));
  reply.resize(reply.size() - bytes.size());
  return reply;
}

}  // namespace sundog::bootstrap
