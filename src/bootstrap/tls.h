// One end of a TLS 1.3 connection between two holders of a pre-shared key. It only turns bytes into
// bytes: its owner has the socket. OpenSSL does the cryptography, and is loaded on first use.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sundog::bootstrap {

class Tls {
 public:
  enum class Role { kClient, kServer };

  // The key is of any length. This throws if OpenSSL is missing.
  Tls(Role role, std::string_view key);
  Tls(Tls&& other) noexcept;
  Tls& operator=(Tls&& other) noexcept;
  ~Tls();

  // Whether the client's first message was made with the key. It may still be a replay. Until then
  // a server has no output.
  bool has_seen_key() const;
  // Whether the other end has proved that it has the key.
  bool is_established() const;

  // Removes from `input` what it has read, and returns how much of `plain` it has filled: all of
  // it, unless it needs more input. Nothing if the input is not from a holder of the key.
  std::optional<std::size_t> decrypt(std::string_view& input, std::span<char> plain);
  // Once it is established.
  void encrypt(std::string_view plain);

  // What is to be sent: the handshake, and all that was encrypted.
  std::string_view output() const;
  void remove_output(std::size_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sundog::bootstrap
