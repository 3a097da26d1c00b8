#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// How start-up messages are spelled. Nothing here depends on the byte order of the host.
namespace sundog::bootstrap::wire {

constexpr std::size_t kNumberBytes = 8;

void put_number(std::string& message, std::uint64_t number);
void put_text(std::string& message, std::string_view text);

// These remove a field from the front of `message`, or return nothing if it is cut short.
std::optional<std::uint64_t> take_number(std::string_view& message);
std::optional<std::string_view> take_text(std::string_view& message);

std::string to_hex(std::span<const std::byte> bytes);

// False unless `text` is hexadecimal and exactly fills `bytes`.
bool from_hex(std::string_view text, std::span<std::byte> bytes);

}  // namespace sundog::bootstrap::wire
