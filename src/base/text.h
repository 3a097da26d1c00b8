// Splitting, trimming, joining and parsing text.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sundog {

constexpr std::string_view kBlanks = " \t\r\n";

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

inline std::string lowered(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

// The pieces between any of the separators, empty ones included.
inline std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (;;) {
    const std::size_t end = text.find_first_of(separators);
    pieces.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

inline std::vector<std::string> split(std::string_view text, char separator) {
  return split(text, std::string_view(&separator, 1));
}

// The same without the empty ones.
inline std::vector<std::string> words_of(std::string_view text,
                                         std::string_view separators = kBlanks) {
  std::vector<std::string> words = split(text, separators);
  std::erase(words, "");
  return words;
}

template <class Words = std::vector<std::string>>
std::string joined(const Words& words, std::string_view separator) {
  return fmt::to_string(fmt::join(words, separator));
}

// Nothing unless all of the text is a number that fits, and has no sign.
template <class Number = int>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size() || text.starts_with('-')) return {};
  return number;
}

}  // namespace sundog
