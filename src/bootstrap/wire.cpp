#include "bootstrap/wire.h"

#include <charconv>

namespace sundog::bootstrap::wire {

void put_number(std::string& message, std::uint64_t number) {
  for (std::size_t i = 0; i < kNumberBytes; i++) message += static_cast<char>(number >> (8 * i));
}

void put_text(std::string& message, std::string_view text) {
  put_number(message, text.size());
  message += text;
}

std::optional<std::uint64_t> take_number(std::string_view& message) {
  if (message.size() < kNumberBytes) return std::nullopt;
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < kNumberBytes; i++) {
    number |= std::uint64_t{static_cast<unsigned char>(message[i])} << (8 * i);
  }
  message.remove_prefix(kNumberBytes);
  return number;
}

std::optional<std::string_view> take_text(std::string_view& message) {
  const std::optional<std::uint64_t> length = take_number(message);
  if (!length || *length > message.size()) return std::nullopt;
  const std::string_view text = message.substr(0, *length);
  message.remove_prefix(*length);
  return text;
}

std::string to_hex(std::span<const std::byte> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const std::byte byte : bytes) {
    text += kDigits[std::to_integer<unsigned>(byte) / 16];
    text += kDigits[std::to_integer<unsigned>(byte) % 16];
  }
  return text;
}

bool from_hex(std::string_view text, std::span<std::byte> bytes) {
  if (text.size() != 2 * bytes.size()) return false;
  for (std::byte& byte : bytes) {
    unsigned char value = 0;
    const char* end = text.data() + 2;
    if (std::from_chars(text.data(), end, value, 16).ptr != end) return false;
    byte = std::byte{value};
    text.remove_prefix(2);
  }
  return true;
}

}  // namespace sundog::bootstrap::wire
